"""The three questions, each as `fit(examples) -> state` and `predict(state, features) -> record`."""
