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

/** Children that are already in place are left alone, so that they keep the focus and a press under way. */
export function fill(element, ...children) {
  const wanted = children.flat(2).filter((child) => child !== false && child != null);
  const nodes = wanted.map((child) => (child instanceof Node ? child : document.createTextNode(child)));
  const kept = new Set(nodes);
  for (const node of [...element.childNodes]) if (!kept.has(node)) node.remove();
  let place = element.firstChild;
  for (const node of nodes) {
    if (node === place) place = place.nextSibling;
    else element.insertBefore(node, place);
  }
  return element;
}

/** Redraws `container`. If that takes the focus away, it goes to the control of the same name, or to the container. */
export function keepingFocus(container, redraw) {
  const focused = document.activeElement;
  const hadFocus = container.contains(focused);
  redraw();
  if (!hadFocus || (document.activeElement === focused && !focused.closest("[hidden]"))) return;
  const nameOf = (control) => control.ariaLabel ?? control.textContent;
  const twin = [...container.querySelectorAll("button")].find((each) => nameOf(each) === nameOf(focused) && !each.closest("[hidden]"));
  (twin ?? container).focus({ preventScroll: true });
}

/** Like `keepingFocus` round `fill`, but only when `facts` differ from those last drawn. */
export function draw(container, facts, children) {
  const drawn = JSON.stringify(facts);
  if (container.drawn !== drawn) keepingFocus(container, () => (fill(container, children()).drawn = drawn));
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
    whileBusy(form.querySelector("button:not([type])"), action);
  });
  return form;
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

/** Enter keeps what the field holds, and typing replaces it. A phone's keyboard would hide the picture that is being named. */
export function focusForTyping(input) {
  if (!matchMedia("(pointer: fine)").matches) return;
  input.focus({ preventScroll: true });
  input.select();
}
