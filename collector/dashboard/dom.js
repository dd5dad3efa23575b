// Builds elements. Strings only ever become text nodes and attribute values, never markup.

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

const MESSAGE_MS = 8000;

/** @template {Element} T @param {T} element @param {Attributes} attributes @param {Child[]} children */
function dress(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...present(children));
  return element;
}

/** @param {Child[]} children */
function present(children) {
  return /** @type {(Node | string)[]} */ (children.filter(Boolean));
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag @param {Attributes} attributes @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return dress(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export function svg(tag, attributes = {}, ...children) {
  return dress(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** Passes the focus to the new element with the same `data-key`. @param {Element} parent @param {() => void} change */
function keepingFocus(parent, change) {
  const focused = document.activeElement;
  const key = parent.contains(focused) && focused?.getAttribute("data-key");
  change();
  const heir = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (heir instanceof HTMLElement && heir !== document.activeElement) heir.focus({ preventScroll: true });
}

/** Replaces an element's children. @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  keepingFocus(parent, () => parent.replaceChildren(...present(children)));
}

/**
 * The same, but it leaves in place all that is unchanged, with its focus and selected text. A control
 * that looks the same keeps its old action, so its attributes must show all that the action depends on.
 * @param {Element} parent @param {Child[]} children
 */
export function update(parent, ...children) {
  keepingFocus(parent, () => patch(parent, h("div", {}, ...children)));
}

/** @param {Node} parent @param {Node} wanted */
function patch(parent, wanted) {
  const [olds, news] = [[...parent.childNodes], [...wanted.childNodes]];
  olds.slice(news.length).forEach((old) => old.remove());
  news.forEach((node, index) => {
    const old = olds[index];
    if (!old) parent.appendChild(node);
    else if (old.cloneNode().isEqualNode(node.cloneNode())) patch(old, node);
    else old.replaceWith(node);
  });
}

/** @param {Child} label @param {() => unknown} action @param {Attributes} attributes */
export function button(label, action, attributes = {}) {
  const element = h("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", () => once(element, action));
  return element;
}

/** @param {() => unknown} action @param {Attributes} attributes @param {Child[]} children */
export function form(action, attributes, ...children) {
  const element = h("form", attributes, ...children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    once(element.querySelector("[type=submit]") ?? element, action);
  });
  return element;
}

/**
 * Ignores a control while its action runs. `disabled` would also take the focus from it.
 * @param {Element} control @param {() => unknown} action
 */
async function once(control, action) {
  if (control.ariaDisabled === "true") return;
  control.ariaDisabled = "true";
  try {
    await action();
  } catch (error) {
    announce(explain(error));
  }
  control.ariaDisabled = null;
}

/** @param {string} text */
export function announce(text) {
  const message = h("p", {}, text);
  byId("messages").append(message);
  setTimeout(() => message.remove(), MESSAGE_MS);
}

/** Takes away every dialog and message. @param {boolean} isSignedIn If not, a late message is not shown either. */
export function clearOverlays(isSignedIn) {
  document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
  fill(byId("messages"));
  byId("messages").hidden = !isSignedIn;
}

/** @param {unknown} error */
export function explain(error) {
  return error instanceof Error ? error.message : String(error);
}
