'use strict';
/* Elements and wording. Whatever comes from the report goes in as a text node, never as markup. */

function fill(node, attributes, children) {
    for (const [name, value] of Object.entries(attributes))
        name.startsWith('on')
            ? node.addEventListener(name.slice(2), value)
            : node.setAttribute(name, value);
    node.append(...children.flat(Infinity).filter(child => child));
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

/* Rounds as printf does, ties to even, so that the page and the command give the same digits. */
function number(value, decimals = 0) {
    const isTie = (value * 2 ** (decimals + 1)) % 2 === 1;
    const below = Math.floor(value * 10 ** decimals);
    const rounded = isTie ? (below + (below % 2)) / 10 ** decimals : value;
    return rounded.toFixed(decimals).replace(/\B(?=(\d{3})+(?!\d))/g, ',');
}

const roughly = value => value.toLocaleString('en-US', {notation: 'compact'});
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? '' : 's'}`;
const percent = (part, whole) =>
    part > 0 && part < whole / 200 ? '<1%' : `${number(whole ? (100 * part) / whole : 0)}%`;
const hex = value => value.toString(16).toUpperCase().padStart(4, '0');
const baseName = path => path.split(/[\\/]/).pop();
const greatest = (items, measure) => items.reduce((most, item) => Math.max(most, measure(item)), 0);
const sum = (items, measure) => items.reduce((total, item) => total + measure(item), 0);
const farPointer = value => `${hex(value >>> 16)}:${hex(value & 0xffff)}`;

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

const functionName = place => (place.function ?? place.address) + (place.is_guess ? '?' : '');
const lineName = place => (place.file ? `${baseName(place.file)}:${place.line}` : '');
const offsetName = place => (place.offset && !place.file ? `+${place.offset}` : '');
const placeName = place => `${functionName(place)}${offsetName(place)} ${lineName(place)}`.trim();

/* The function in bold, its line, and the text of that line if the source was found. */
function placeHeading(run, place) {
    const source = run.source_lines[`${place.file}:${place.line}`];
    return [
        html('b.mono', functionName(place)),
        html(
            'span.mono',
            {title: place.file ?? place.address},
            `${offsetName(place)} ${lineName(place)}`,
        ),
        place.is_guess && html('span.faint', ' (a guess: the nearest name before it)'),
        source && html('code', source),
    ];
}

const section = (title, aside, ...content) =>
    html('section', html('div.heading', html('h2', title), aside), ...content);

/* The tip is worked out again whenever the moment changes under a pointer that has not moved. */
const tip = {
    node: document.getElementById('tip'),
    follow(point, describe) {
        this.latest = {x: point.clientX, y: point.clientY, describe};
        this.refresh();
    },
    hide() {
        this.latest = null;
        this.refresh();
    },
    refresh() {
        const {node, latest} = this;
        node.replaceChildren();
        fill(node, {}, [latest?.describe(latest)]);
        node.hidden = !node.firstChild;
        if (node.hidden) return;
        node.style.left = '0';
        const left = Math.min(
            latest.x + 14,
            document.documentElement.clientWidth - node.offsetWidth - 8,
        );
        const below = latest.y + 18;
        const top =
            below + node.offsetHeight < innerHeight ? below : latest.y - node.offsetHeight - 10;
        Object.assign(node.style, {left: `${Math.max(0, left)}px`, top: `${Math.max(0, top)}px`});
    },
};

const legend = (...entries) =>
    html(
        'div.legend',
        entries.map(([style, name]) => html('span', html(`i.${style}`), name)),
    );
