"""The HTTP API and the web page. Only `settings` and `running` can be imported without the "server" extra."""
