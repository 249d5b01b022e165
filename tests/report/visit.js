/* Added to a report by test_optional_browser.c. It uses the page, and notes what it sees. */
const seen = [];
addEventListener('error', event => seen.push(`error: ${event.message}`));
addEventListener('securitypolicyviolation', event =>
    seen.push(`error: blocked ${event.blockedURI}`),
);

addEventListener('load', () => {
    const canvas = document.querySelector('canvas');
    const range = document.querySelector('input');
    const point = (type, x, y) => {
        const box = canvas.getBoundingClientRect();
        canvas.dispatchEvent(new PointerEvent(type, {clientX: box.left + x, clientY: box.top + y}));
    };

    const tips = new Set();
    for (let y = 0; y < canvas.clientHeight; y += 11) {
        for (let x = 0; x < canvas.clientWidth; x += 7) {
            point('pointermove', x, y);
            tips.add(document.getElementById('tip').textContent);
        }
    }
    seen.push(...[...tips].slice(0, 200).map(tip => `tip: ${tip}`));

    const atPeak = canvas.toDataURL();
    document.querySelector('tr[tabindex]').click();
    seen.push(`a site changes the map: ${canvas.toDataURL() !== atPeak}`);
    document.querySelector('tr[tabindex]').click();
    point('click', 5, 25);
    seen.push(`a click zooms: ${!document.querySelector('.zoom').hidden}`);

    const pictures = new Set();
    for (let stop = 0; stop <= range.max; stop++) {
        range.value = stop;
        range.dispatchEvent(new Event('input'));
        pictures.add(canvas.toDataURL());
    }
    seen.push(
        `the slider changes the map: ${pictures.size > 10}`,
        `slider: ${document.querySelector('output').textContent}`,
        `maps: ${document.querySelectorAll('canvas').length / 2}`,
        `findings: ${document.getElementById('findings')?.textContent}`,
        `images: ${document.images.length}`,
        `requests: ${performance.getEntriesByType('resource').length}`,
    );
    document.documentElement.textContent = seen.join('\n');
});
