// Talking to the server, and making elements. Text is only ever set as text.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter((child) => child || child === 0));
  return made;
}

export const badge = (text, tone) => element("span", { className: `badge ${tone}` }, text);
export const soft = (...text) => element("span", { className: "soft" }, ...text);
export const slotLines = (slots) => Object.entries(slots).map(([name, value]) => `${name} = ${value}`);

const STOPPED = "The workbench has stopped, so this could not be done.";

export async function send(path, request, { file, asForm = Boolean(file) } = {}) {
  const options = {};
  if (asForm) {
    Object.assign(options, { method: "POST", body: new FormData() });
    options.body.set("request", JSON.stringify(request));
    if (file) options.body.set("file", file, "audio");
  } else if (request) {
    Object.assign(options, { method: "POST", body: JSON.stringify(request), headers: { "Content-Type": "application/json" } });
  }
  const response = await fetch(`api/${path}`, options).catch(() => null);
  const isGone = !response || response.status === 403; // one that was started again has another secret
  $("offline").hidden = !isGone;
  if (isGone) throw new Error(STOPPED);
  if (!response.ok) {
    const { error } = await response.json().catch(() => ({ error: { message: "The workbench failed; its terminal says why." } }));
    throw Object.assign(new Error(error.message), { code: error.code });
  }
  return response;
}

export const ask = async (...given) => (await send(...given)).json();

export function tell(id, text, tone = "soft") {
  Object.assign($(id), { textContent: text, className: `message ${tone}` });
}

/** A handler that shows its failure in the element `id`. */
export const reporting = (id, work) => async (event) => {
  if (event?.type === "submit") event.preventDefault();
  tell(id, "");
  try {
    await work(event);
  } catch (error) {
    tell(id, error.message, "bad");
  }
};

/** One call at a time. Calls that come meanwhile become one more. */
export function latest(work) {
  let running = false, again = false;
  return async function run() {
    if (running) return void (again = true);
    running = true;
    try {
      await work();
    } finally {
      running = false;
      if (again) (again = false), run();
    }
  };
}

export const events = new EventTarget();
export const announce = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));
