import { blank, byId } from "../shell/dom.js";

export function startWaiting() {
  byId("waiting-list").replaceChildren(blank("Nothing waits here", "Questions about installs open as dialogs."));
}
