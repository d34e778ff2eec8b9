// Building elements. Users' text only ever becomes text nodes and attribute values, never markup.

export const byId = (id) => document.getElementById(id);

/** `el("button.primary", { onclick }, "Save")`. Attributes and children that are false or null are left out. */
export function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter((child) => child !== false && child != null));
  return element;
}

/** A label, isolated so that right-to-left text cannot reorder the words round it. */
export const named = (label) => el("bdi", {}, label);

export function button(selector, content, action, attributes = {}) {
  const onclick = (event) => whileBusy(event.currentTarget, action);
  return el(`button${selector}`, { type: "button", onclick, ...attributes }, content);
}

/** Ignores a second press. Disabling the control instead would lose the keyboard's place. */
export async function whileBusy(element, action) {
  if (element.getAttribute("aria-busy")) return;
  element.setAttribute("aria-busy", "true");
  try {
    await action();
  } finally {
    element.removeAttribute("aria-busy");
  }
}

export function onSubmit(form, action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    whileBusy(form, action);
  });
}

/** Wraps a request so that only the answer to its newest call is used; older calls never settle. */
export function newestOnly(request) {
  let calls = 0;
  return (...parameters) => {
    const call = ++calls;
    return new Promise((resolve, reject) =>
      request(...parameters).then(
        (answer) => call === calls && resolve(answer),
        (error) => call === calls && reject(error),
      ),
    );
  };
}

export function whenVisible(element, action) {
  const observer = new IntersectionObserver(
    (entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      observer.disconnect();
      action();
    },
    { rootMargin: "400px" },
  );
  observer.observe(element);
  return element;
}
