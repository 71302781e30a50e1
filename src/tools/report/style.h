#pragma once

#include <string_view>

namespace lw::report {

inline constexpr std::string_view kStyle = R"css(
:root {
  color-scheme: light dark;
  --paper: #fff; --panel: #f4f6f8; --rule: #dfe3e8; --ink: #1b2129; --faint: #5a6572;
  --tuned: #1766c2; --untuned: #6e7a88; --saved: #bcd7f5; --roof: #c2570c;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --paper: #14171c; --panel: #1e232a; --rule: #303741; --ink: #e4e8ed; --faint: #9aa5b2;
    --tuned: #63a9f7; --untuned: #8b96a4; --saved: #284666; --roof: #f29a52;
  }
}
body {
  max-width: 60rem; margin: 0 auto; padding: 1.5rem 1rem 3rem; background: var(--paper); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere;
}
h1 { margin: 0; font-size: 1.7rem; line-height: 1.25; }
h2 { margin: 2.4rem 0 .6rem; font-size: 1.15rem; }
p { margin: .5rem 0; color: var(--faint); font-size: .875rem; }
a { color: inherit; text-decoration: none; }
a:hover, a:focus { text-decoration: underline; }
code, pre { font: .8rem/1.45 ui-monospace, monospace; color: var(--ink); }
pre { margin: .5rem 0; white-space: pre-wrap; }
pre, dl > div, .empty { padding: .7rem .9rem; border-radius: 6px; background: var(--panel); }

dl { display: grid; grid-template-columns: repeat(auto-fit, minmax(10rem, 1fr)); gap: .6rem; margin: 1rem 0; }
dt, dd { margin: 0; color: var(--faint); font-size: .8rem; }
dd b { display: block; color: var(--ink); font-size: 1.5rem; font-weight: 600; line-height: 1.3; }

.pair { display: grid; grid-template-columns: 1fr 1fr; column-gap: 1.5rem; }
.pair dl { grid-template-columns: 1fr; align-content: center; }
figure { margin: 0; padding: 34px 16px 46px 46px; }
figure > svg { display: block; width: 100%; height: 14rem; }
.tall figure > svg { height: 21rem; }
svg { overflow: visible; }
text { fill: var(--faint); font-size: 12px; text-anchor: middle; pointer-events: none; }
.start { text-anchor: start; }
.end { text-anchor: end; }
.axis { fill: var(--ink); }
.note { fill: var(--ink); stroke: var(--paper); stroke-width: 3px; paint-order: stroke; }
.number { fill: var(--paper); font-size: 11px; font-weight: 700; }
.grid { stroke: var(--rule); shape-rendering: crispEdges; }
polyline { fill: none; stroke-width: 2px; stroke-linejoin: round; vector-effect: non-scaling-stroke; }
.curve { stroke: var(--tuned); }
.roof { stroke: var(--roof); }
.guide { stroke: var(--untuned); stroke-width: 1px; stroke-dasharray: 4 4; }
.tuned, .trial { --mark: var(--tuned); }
.untuned { --mark: var(--untuned); }
.saved { --mark: var(--saved); }
rect, circle { fill: var(--mark); }
circle { fill-opacity: .45; stroke: var(--mark); }
circle.trial { stroke: none; }
circle.solid { fill-opacity: 1; stroke: var(--paper); }
circle:hover { fill-opacity: 1; stroke: var(--ink); }
.legend span { margin-right: 1rem; white-space: nowrap; }
.legend span::before {
  content: ""; display: inline-block; width: .7em; height: .7em; margin-right: .4em; background: var(--mark);
}

table { width: 100%; border-collapse: collapse; table-layout: fixed; font-size: .85rem; }
th, td { padding: .3rem 0; border-bottom: 1px solid var(--rule); text-align: right; }
th { width: 4.6rem; color: var(--faint); font-weight: 500; }
td { font-variant-numeric: tabular-nums; }
tr > :nth-child(1) { width: 2.1rem; color: var(--faint); text-align: left; }
tr > :nth-child(2) { width: auto; text-align: left; }
.bar { display: block; width: 100%; height: 7px; margin: 1px 0 2px; }
summary { padding: .35rem 0; cursor: pointer; font-size: .875rem; }
summary small { margin-left: .4rem; color: var(--faint); font-size: inherit; white-space: nowrap; }
.rest > summary { color: var(--tuned); }
.kernel { border-bottom: 1px solid var(--rule); }
.kernel > div { scroll-margin-top: 3rem; }
.schedule, .computation { text-indent: 1.5em hanging each-line; }
.computation { color: var(--faint); }

@media (max-width: 40rem) {
  .pair { grid-template-columns: 1fr; }
  .tall figure > svg { height: 16rem; }
  .wide { display: none; }
  th { width: 3.9rem; }
  th:nth-child(5) { width: 2.6rem; }
}
@media print {
  body { max-width: none; padding: 0; print-color-adjust: exact; }
  h2, .legend { break-after: avoid; }
  figure, tr, dl, .pair { break-inside: avoid; }
  .rest::details-content { content-visibility: visible; }
}
)css";

}  // namespace lw::report
