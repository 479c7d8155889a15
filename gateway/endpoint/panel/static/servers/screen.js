import { act } from "../shell/api.js";
import { byId, element, redraw, table } from "../shell/dom.js";
import { follow } from "../shell/live.js";
import { addressOf } from "../shell/router.js";

async function refresh() {
  const { servers } = await act("overview");
  const row = ({ name, state, scope }) => [element("a", { href: addressOf("test", { server: name }) }, name), state.replace("_", " "), scope];
  redraw(byId("servers-list"), servers, () => [table(["Server", "State", "Scope"], servers.map(row))]);
}

export const startServers = () => follow(["servers", "clock"], refresh, "servers");
