// Helpers for drawing. Text only ever reaches the page as a text node.

export const byId = id => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

// show leaves the page alone when nothing has changed, so that a selection survives a refresh.
export function show(parent, ...children) {
  children = children.filter(Boolean);
  const old = parent.childNodes;
  if (old.length !== children.length || children.some((child, i) => !child.isEqualNode(old[i]))) parent.replaceChildren(...children);
}

// printable spells out what is invisible or would reorder the text around it.
export const printable = text => text.replace(/[\p{C}\p{Zl}\p{Zp}]/gu,
  c => ({ '\n': '\\n', '\r': '\\r', '\t': '\\t' })[c] ?? `\\u{${c.codePointAt(0).toString(16)}}`);

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
export const count = n => n.toLocaleString('en');
export const brief = n => compact.format(n < 10 ? Math.round(n * 10) / 10 : Math.round(n));
export const percent = share => `${Math.round(share * 100)}%`;

export function bytes(n) {
  let unit = 0;
  for (; n >= 1024 && unit < 4; unit++) n /= 1024;
  return `${n.toFixed(unit && n < 10 ? 1 : 0)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][unit]}`;
}

export function duration(seconds) {
  const s = Math.floor(seconds);
  if (s < 1) return `${Math.round(seconds * 1000)} ms`;
  if (s < 120) return `${s} s`;
  if (s < 7200) return `${Math.floor(s / 60)} min`;
  return s < 172800 ? `${Math.floor(s / 3600)} h` : `${Math.floor(s / 86400)} days`;
}

export const shortName = node => node.id.slice(node.id.indexOf(node.id.includes('/') ? '/' : '.') + 1);
export const terms = pairs => pairs.map(([name, value]) => element('div', '', element('dt', '', name), element('dd', '', value)));
