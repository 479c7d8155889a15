// Calls, failures and time, each as a total and a row of bars.
import { counted, duration, element, hint } from "../shell/dom.js";

const HOUR_SECONDS = 3600;

export function plotNodes({ width, periods }) {
  const sum = (field) => periods.reduce((total, period) => total + (period[field] ?? 0), 0);
  const [calls, failures] = [sum("calls"), sum("failures")];
  const slowest = Math.max(...periods.map((period) => period.slowest ?? 0));
  const when = timeFormat(width);
  const chart = (look) => chartNode(periods, (period) => when.format(period.start * 1000), look);
  return [
    chart({
      title: "Calls",
      total: calls.toLocaleString("en"),
      height: (period) => period.calls,
      describe: (count) => counted(count, "call"),
    }),
    chart({
      title: "Failures",
      className: "failures",
      total: failures.toLocaleString("en"),
      aside: failures > 0 && `${((100 * failures) / calls).toLocaleString("en", { maximumSignificantDigits: 2 })}% of calls`,
      height: (period) => period.failures,
      describe: (count) => counted(count, "failure"),
    }),
    chart({
      title: "Average time",
      total: calls ? duration((1000 * sum("seconds")) / calls) : "–",
      aside: calls > 0 && `slowest ${duration(1000 * slowest)}`,
      height: (period) => (1000 * period.seconds) / period.calls,
      describe: duration,
    }),
  ];
}

function timeFormat(width) {
  const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  const day = width > HOUR_SECONDS ? { month: "short", day: "numeric" } : width === HOUR_SECONDS ? { weekday: "short" } : {};
  return new Intl.DateTimeFormat([], { ...day, ...clock });
}

function chartNode(periods, startOf, { title, className = "", total, aside, height, describe }) {
  const heights = periods.map((period) => height(period) || 0);
  const highest = Math.max(...heights);
  const bars = heights.map((value, index) => {
    const bar = value > 0 && element("span");
    if (bar) bar.style.height = `${(100 * value) / highest}%`;
    return element("span", { title: `From ${startOf(periods[index])}: ${value ? describe(value) : "none"}` }, bar);
  });
  const peak = highest ? `peak ${describe(highest)}` : "";
  const ariaLabel = `${title} over time: ${highest ? `${peak}, from ${startOf(periods[heights.indexOf(highest)])}` : "none"}`;
  return element(
    "figure",
    { className: `card activity-chart ${className}` },
    element("figcaption", {}, element("h3", {}, title), element("strong", {}, total), aside && hint(aside, "span")),
    element("div", { className: "activity-bars", role: "img", ariaLabel }, ...bars),
    element("div", { className: "activity-axis" }, ...[startOf(periods[0]), peak, "now"].map((text) => element("span", {}, text))),
  );
}
