// The testing page. The address says which tool is shown, and `draw` shows what is known of it by now.
import { problemNode } from "../servers/screen.js";
import { act } from "../shell/api.js";
import { byId, duration, element, redraw, redrawEach, tag } from "../shell/dom.js";
import { follow, refreshNow } from "../shell/live.js";
import { addressOf, go, handedArguments, isShown, onNavigation, place, setPlace } from "../shell/router.js";
import { Bench, SCRIPT } from "./bench.js";
import { Memory } from "./memory.js";
import { startSearch } from "./search.js";
import { Servers } from "./servers.js";

const SCRIPT_PLACE = { server: "gateway", tool: "run_script" };
const UNDESCRIBED = { description: "", input_schema: {}, annotations: {} };

const bench = new Bench(draw);
const servers = new Servers((server) => go("test", { server }), draw);
const lastTools = new Memory("tool");
const described = new Map();
let overview = null;
let details = null;
let lastServer = null;
// What is to be done once the chosen tool's form is there.
let pending = null;

const toolsOf = (server) => (Object.hasOwn(overview.tools, server) ? overview.tools[server] : []);

// A tool that the address names stays chosen while it is away, as it is whenever its server's entry has just changed.
function chosen() {
  const wanted = place("test");
  const names = overview.servers.map(({ name }) => name);
  const server = wanted.server ?? names.find((name) => toolsOf(name).length) ?? names[0];
  const tool = wanted.tool ?? lastTools.get(server) ?? toolsOf(server)[0];
  const name = tool && `${server}.${tool}`;
  return { server, tool, name, isOffered: name === SCRIPT ? overview.has_scripts : toolsOf(server).includes(tool) };
}

async function refresh() {
  const news = await act("overview");
  const workflows = news.tools.workflow ? [{ name: "workflow", warnings: [], pids: [] }] : [];
  overview = { ...news, servers: [...news.servers, ...workflows] };
  const { server, name, isOffered } = chosen();
  bench.runs.takeUp(name);
  servers.runs.takeUp();
  draw();
  const [tool, about] = await Promise.all([isOffered && act("tool", { name }).catch(unlessGone), server && act("server", { name: server })]);
  if (tool) described.set(name, tool);
  details = { server, ...about };
  draw();
}

// The next overview says that it has gone.
function unlessGone(error) {
  if (!error.message.startsWith("Unknown tool")) throw error;
}

function draw() {
  if (!overview) return;
  const choice = chosen();
  const { server, tool, name, isOffered } = choice;
  const isScript = name === SCRIPT;
  const status = overview.servers.find((one) => one.name === server);
  const description = described.get(name) ?? (isOffered ? null : UNDESCRIBED);
  if (tool !== place("test").tool || server !== place("test").server) setPlace("test", { server, tool });
  if (!isScript) lastServer = server;
  if (isOffered && lastTools.get(server) !== tool) lastTools.set(server, tool);

  const busy = bench.runs.activeNames();
  redrawEach(byId("test-problems"), overview.problems, problemNode);
  servers.drawList(overview.servers, server, overview.servers.map((one) => one.name).filter((one) => busy.some((run) => run.startsWith(`${one}.`))));
  servers.drawChosen(status, details?.server === server ? details : null);
  drawHeader(choice, description, busy);
  const absence = isOffered ? "" : absenceOf(choice, status);
  redraw(byId("absence"), absence, () => [absence]);
  byId("workspace").hidden = false;
  byId("bench").hidden = !name || (!isOffered && !bench.holds(name));
  bench.asking = overview.asking;
  if (name) bench.show(name, description, { canRun: isOffered });
  if (pending && description) {
    const work = pending;
    pending = null;
    work();
  }
}

function drawHeader({ server, tool, name }, description, busy) {
  const isScript = name === SCRIPT;
  Object.assign(byId("show-tools"), { href: addressOf("test", { server: lastServer }), ariaCurrent: String(!isScript) });
  Object.assign(byId("show-script"), { href: addressOf("test", SCRIPT_PLACE), ariaCurrent: String(isScript) });
  byId("script-header").hidden = !isScript;
  byId("tool-header").hidden = isScript || !server;
  drawPicker(byId("server"), overview.servers.map((one) => one.name), server, String);
  drawPicker(byId("tool"), toolsOf(server), tool, (one) => (busy.includes(`${server}.${one}`) ? `${one} (running)` : one));
  const text = description?.description ?? "";
  const badges = description ? badgesOf(description) : [];
  redraw(byId("description"), text, () => [text]);
  redraw(byId("badges"), badges, () => badges.map(tag));
}

function drawPicker(select, offered, value, labelOf) {
  const options = [...new Set([...offered, value])].filter(Boolean).map((one) => [one, labelOf(one)]);
  redraw(select, options, () => options.map(([one, label]) => element("option", { value: one }, label)));
  if (select.value !== value) select.value = value ?? "";
  select.disabled = !options.length;
}

function badgesOf({ category, annotations, cost, requires_auth, rate_limit, asks }) {
  const effect = annotations.readOnlyHint ? "read-only" : annotations.destructiveHint ? "destructive" : "";
  const time = cost?.time_ms && `about ${duration(cost.time_ms)}`;
  const marks = [asks && "asks first", annotations.openWorldHint && "open world", time, requires_auth && "needs credentials", rate_limit];
  return [category, effect, ...marks].filter(Boolean);
}

function absenceOf({ server, tool, name }, status) {
  const kept = bench.holds(name) ? " What you typed is kept." : "";
  if (name === SCRIPT) return "Your profile may not run scripts.";
  if (!server) return "No servers are configured. Add one under Servers.";
  if (!status) return `There is no server named ${server} here.${kept}`;
  if (status.state === "disabled") return `${server} is switched off.${kept}`;
  if (status.tools === null) return `The tools of ${server} show once it has ${status.installed ? "started" : "been installed"}.${kept}`;
  return tool ? `${server} does not offer ${tool} now.${kept}` : `${server} offers no tools.`;
}

function pick(where) {
  pending = null;
  setPlace("test", where);
  draw();
  refreshNow(["servers"]);
}

function onKey(event) {
  if (!isShown("test") || document.querySelector("dialog[open]")) return;
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    if (!event.repeat) bench.execute();
  } else if (event.key === "/" && !event.target.matches("input[type=search], textarea")) {
    event.preventDefault();
    byId("query").select();
  }
}

export function startTest() {
  byId("server").onchange = () => pick({ server: byId("server").value });
  byId("tool").onchange = () => pick({ server: chosen().server, tool: byId("tool").value });
  document.addEventListener("keydown", onKey);
  startSearch((server, tool) => {
    go("test", { server, tool });
    pending = () => (byId("input").querySelector("#fields:not([hidden]) .field > :is(textarea, select), #json-field:not([hidden]) #json") ?? byId("execute")).focus();
    draw();
  });
  onNavigation(() => {
    if (!isShown("test")) return;
    const handed = handedArguments();
    pending = handed && (() => bench.fill(handed));
    draw();
  });
  follow(["servers", "calls", "jobs", "clock"], refresh, "test");
}
