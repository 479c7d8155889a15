// Which screen is shown. An address is a screen and a place in it, such as #/test?server=parsing&tool=find_all.
// A screen that is left is only hidden, so it keeps what was typed, and its link leads back to the same place.
import { byId, parseJson } from "./dom.js";

const links = new Map([...byId("screens").children].map((link) => [link.dataset.screen, link]));
const observers = [];
let shown = null;
let handed = null;
let titleCount = 0;

export const isShown = (screen) => screen === shown;
export const onNavigation = (observer) => observers.push(observer);
export const place = (screen) => parsed(links.get(screen).hash).place;

export function addressOf(screen, where = {}) {
  const query = String(new URLSearchParams(Object.entries(where).filter(([, value]) => value)));
  return `#/${screen}${query && `?${query}`}`;
}

export function go(screen, where) {
  history.pushState(null, "", addressOf(screen, where));
  navigate();
}

// For a screen that has moved by itself. This adds nothing to the history, and redraws nothing.
export function setPlace(screen, where) {
  links.get(screen).href = addressOf(screen, where);
  if (isShown(screen)) history.replaceState(null, "", addressOf(screen, where));
}

// Opens the testing page at a tool, with its form filled in. Arguments may be secret, so they stay out of the address.
export function openTool(server, tool, values) {
  handed = values ? JSON.stringify(values) : null;
  go("test", { server, tool });
}

// The arguments from `openTool`, once.
export function handedArguments() {
  const values = handed && parseJson(handed);
  handed = null;
  return values;
}

// Shows in the tab's title how many things wait, for someone who is looking at another tab.
export function setTitleCount(count) {
  titleCount = count;
  document.title = `${count ? `(${count}) ` : ""}${links.get(shown).firstChild.textContent.trim()} · gateway`;
}

export function startRouter() {
  byId("skip").onclick = (event) => {
    event.preventDefault();
    byId("main").focus();
  };
  addEventListener("hashchange", navigate);
  navigate();
}

function parsed(hash) {
  const [, screen, query] = hash.match(/^#\/(\w+)\??(.*)/) ?? [null, null, hash.slice(1)];
  const where = Object.fromEntries(new URLSearchParams(query));
  // Links of the form #server=NAME&tool=NAME lead to the testing page.
  return { screen: links.has(screen) ? screen : where.server ? "test" : "servers", place: where };
}

function navigate() {
  const { screen, place: where } = parsed(location.hash);
  shown = screen;
  setPlace(screen, where);
  for (const [name, link] of links) {
    byId(`screen-${name}`).hidden = name !== screen;
    link.ariaCurrent = name === screen ? "page" : null;
  }
  setTitleCount(titleCount);
  for (const observer of observers) observer();
}
