'use strict';
/* Elements and wording. Whatever comes from the report goes in as a text node, never as markup. */

function fill(node, attributes, children) {
    for (const [name, value] of Object.entries(attributes))
        name.startsWith('on')
            ? node.addEventListener(name.slice(2), value)
            : node.setAttribute(name, value);
    node.append(...children.flat().filter(child => child));
    return node;
}

/* html('td.mono', {colspan: 2}, 'text', child); the attributes may be left out. */
function html(name, ...children) {
    const [tag, ...classes] = name.split('.');
    const node = document.createElement(tag);
    node.classList.add(...classes);
    return fill(node, children[0]?.constructor === Object ? children.shift() : {}, children);
}

const svg = (tag, attributes, ...children) =>
    fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

const number = value => Math.round(value).toLocaleString('en-US');
const roughly = value => value.toLocaleString('en-US', {notation: 'compact'});
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? '' : 's'}`;
const percent = (part, whole) => `${whole ? Math.round((100 * part) / whole) : 0}%`;
const hex = value => value.toString(16).toUpperCase().padStart(4, '0');
const baseName = path => path.split(/[\\/]/).pop();
const greatest = (items, measure) => items.reduce((most, item) => Math.max(most, measure(item)), 0);

function size(bytes) {
    const [unit, name] =
        bytes >= 2 ** 20 ? [2 ** 20, 'MiB'] : bytes >= 1024 ? [1024, 'KiB'] : [1, 'B'];
    return `${+(bytes / unit).toFixed(bytes / unit < 100 ? 1 : 0)} ${name}`;
}

/* A huge block goes on in the next selector, or 1000h paragraphs further. */
function address(run, segment, offset) {
    const step = run.target === 'win16' ? 8 : 0x1000;
    return `${hex(segment.segment + step * (offset >>> 16))}:${hex(offset & 0xffff)}`;
}

function placeName(place) {
    if (place.file)
        return `${place.function ?? place.address} ${baseName(place.file)}:${place.line}`;
    return place.offset ? `${place.function}+${place.offset}` : (place.function ?? place.address);
}

/* The site's own name, then its callers. */
function siteLines(site) {
    if (site.sizes) return [`${number(site.sizes[0])} to ${number(site.sizes[1])} bytes`];
    return site.stack.length ? site.stack.map(placeName) : ['other call sites'];
}

function showTip(event, ...lines) {
    const tip = document.getElementById('tip');
    tip.replaceChildren(...lines.flat().filter(line => line));
    tip.hidden = !tip.firstChild;
    const left = Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 8);
    const below = event.clientY + 18;
    const top =
        below + tip.offsetHeight < innerHeight ? below : event.clientY - tip.offsetHeight - 10;
    Object.assign(tip.style, {left: `${Math.max(0, left)}px`, top: `${top}px`});
}

const legend = (...entries) =>
    html(
        'div.legend',
        entries.map(([style, name]) => html('span', html(`i.${style}`), name)),
    );
