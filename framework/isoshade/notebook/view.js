// The browser asks for a frame only once the last has arrived, so a slow kernel or link drops frames and never lags.

const BUTTONS = ["mouse_left", "mouse_middle", "mouse_right"];
const KEY_NAMES = { Backquote: "grave_accent", Quote: "apostrophe" };
const PIXELS_PER_NOTCH = 100;

// The name that a window gives the same key.
function keyName({ key, code }) {
  if (/^[a-z]$/i.test(key)) return key.toLowerCase();
  const name = code.replace(/^(Key|Digit|Arrow)/, "").replace(/^Numpad/, "kp_").replace(/^(.+)(Left|Right)$/, "$2$1");
  return KEY_NAMES[code] ?? name.replace(/([a-z])([A-Z])/g, "$1_$2").toLowerCase();
}

function render({ model, el }) {
  const canvas = Object.assign(document.createElement("canvas"), { tabIndex: 0 });
  [canvas.width, canvas.height] = model.get("size");
  canvas.style.cssText = "max-width: 100%; touch-action: none; background: black";
  canvas.dataset.lmSuppressShortcuts = "true"; // or JupyterLab takes "d d" for "delete this cell"
  const style = document.createElement("style");
  el.append(canvas, style);

  const view = Math.random().toString(36);
  const held = new Set();
  // The browser may refuse or end each of these by itself, and the kernel is then told.
  const modes = {
    captured: { on: false, start: () => canvas.requestPointerLock(), stop: () => document.exitPointerLock() },
    fullscreen: { on: false, start: () => canvas.requestFullscreen(), stop: () => document.exitFullscreen() },
  };
  const listening = new AbortController();
  let ended = [], events = [], waiting = false, visible = true, stale = true, animation;

  function tick() {
    if (visible && !waiting && model.get("running") && (stale || events.length || ended.length || model.get("playing"))) {
      model.send({ view, events, ended });
      [events, ended, waiting, stale] = [[], [], true, false];
    }
    animation = requestAnimationFrame(tick);
  }
  async function receive(message, buffers) {
    try {
      if (message.view === view) Object.keys(modes).forEach((name) => enter(name, message.window[name]));
      if (buffers.length) {
        const picture = await createImageBitmap(new Blob([buffers[0]]));
        canvas.getContext("2d").drawImage(picture, 0, 0);
        picture.close();
        // The still is for a notebook with no kernel, so it is hidden only once one has answered.
        style.textContent ||= `.jp-OutputArea-child:has(.${model.get("still")}), .${model.get("still")} { display: none }`;
      }
    } finally {
      if (message.view === view) waiting = false;
    }
  }
  async function enter(name, wanted) {
    const mode = modes[name];
    if (mode.on === wanted || ended.includes(name)) return;
    mode.on = wanted;
    try {
      await (wanted ? mode.start() : mode.stop());
    } catch {
      end(name);
    }
  }
  function end(name) {
    if (modes[name].on) ended.push(name);
    modes[name].on = false;
  }
  function place(event) {
    const box = canvas.getBoundingClientRect(), scale = canvas.width / box.width;
    return [(event.clientX - box.left) * scale, (event.clientY - box.top) * scale];
  }
  function change(name, down, at = [0, 0]) {
    if (!name || down === held.has(name)) return;
    down ? held.add(name) : held.delete(name);
    events.push([down ? "press" : "release", name, ...at]);
  }
  function move(event) {
    if (canvas.getRootNode().pointerLockElement === canvas) {
      if (event.type === "pointermove") events.push(["look", "", event.movementX, event.movementY]);
      return;
    }
    if (events.at(-1)?.[0] === "move") events.pop();
    events.push(["move", "", ...place(event)]);
  }
  function own(event) {
    event.preventDefault();
    event.stopPropagation();
  }
  canvas.onpointermove = canvas.onpointerdown = canvas.onpointerup = (event) => {
    move(event);
    if (event.type === "pointerdown" && !document.pointerLockElement) canvas.setPointerCapture(event.pointerId);
    [1, 4, 2].forEach((bit, number) => change(BUTTONS[number], Boolean(event.buttons & bit), place(event)));
  };
  canvas.onmousedown = (event) => (own(event), canvas.focus({ preventScroll: true }));
  canvas.oncontextmenu = own;
  canvas.onwheel = (event) => {
    if (document.activeElement !== canvas) return; // until it is clicked, the wheel scrolls the page
    own(event);
    events.push(["scroll", "", -event.deltaX / PIXELS_PER_NOTCH, -event.deltaY / PIXELS_PER_NOTCH]);
  };
  canvas.onkeydown = (event) => {
    if (event.key === "Escape") return document.exitPointerLock(), canvas.blur();
    own(event);
    change(keyName(event), true);
    if ([...event.key].length === 1 && !event.ctrlKey) events.push(["text", event.key, 0, 0]);
  };
  canvas.onkeyup = (event) => change(keyName(event), false);
  canvas.onblur = () => [...held].forEach((name) => change(name, false));
  const { signal } = listening;
  document.addEventListener("pointerlockchange", () => document.pointerLockElement || end("captured"), { signal });
  document.addEventListener("fullscreenchange", () => document.fullscreenElement || end("fullscreen"), { signal });

  const observer = new IntersectionObserver((entries) => (visible = entries.at(-1).isIntersecting));
  observer.observe(canvas);
  model.on("msg:custom", receive);
  model.on("change:edits", () => (stale = true));
  tick();
  return () => {
    cancelAnimationFrame(animation);
    observer.disconnect();
    listening.abort();
    model.off("msg:custom", receive);
  };
}

export default { render };
