import { act } from "../shell/api.js";
import { button } from "../shell/controls.js";
import { blank, byId, duration, redraw, table } from "../shell/dom.js";
import { follow } from "../shell/live.js";
import { openTool } from "../shell/router.js";

function row({ time, server, tool, seconds, outcome }) {
  const test = button("Test", () => openTool(server, tool.slice(server.length + 1), {}), { className: "small" });
  return [new Date(time * 1000).toLocaleTimeString(), tool, duration(seconds * 1000), outcome, test];
}

async function refresh() {
  const { calls } = await act("activity");
  const nothing = blank("No calls yet", "The calls of every client show here as they end.");
  redraw(byId("activity-list"), calls, () => [calls.length ? table(["At", "Tool", "Took", "Outcome", ""], calls.map(row)) : nothing]);
}

export const startActivity = () => follow(["calls"], refresh, "activity");
