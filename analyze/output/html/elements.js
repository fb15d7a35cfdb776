// Building blocks. Text only ever enters the page as text nodes.

/** @typedef {[string, string][]} Details Pairs of a label and a value. */

/** @param {string} id */
function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Long names may break anywhere, but the end of a site such as file.cu:23 stays on one line.
 * @param {Node|string} child
 */
function keepingSitesWhole(child) {
    if (typeof child !== 'string')
        return [ child ];
    return child.split(/([\w.+-]{1,30}:\d{1,9})/).map((part, i) => {
        if (i % 2 === 0)
            return part;
        const site = document.createElement('span');
        site.className = 'site';
        site.append(part);
        return site;
    });
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {(Node|string)[]} children
 */
function element(tag, className = '', ...children) {
    const made = document.createElement(tag);
    if (className)
        made.className = className;
    made.append(...children.flatMap(keepingSitesWhole));
    return made;
}

/** @param {string} label @param {string} className @param {() => void} action */
function button(label, className, action) {
    const made = element('button', className, label);
    made.type = 'button';
    made.addEventListener('click', action);
    return made;
}

/** @param {Details} details @param {string} className */
function detailList(details, className) {
    return element('dl', className,
                   ...details.flatMap(
                       ([ label, value ]) => [element('dt', '', label), element('dd', '', value)]));
}

/** @param {[string, string][]} entries Pairs of a colour's name and its meaning. */
function legend(entries) {
    return element('div', 'legend', ...entries.map(([ name, meaning ]) => {
        const swatch = element('i');
        swatch.style.background = `var(--${name})`;
        return element('span', '', swatch, meaning);
    }));
}

/** @param {string} name */
function colour(name) {
    return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/**
 * Shows what `describe` says about the point under the pointer.
 * @param {HTMLElement} target
 * @param {(x: number, y: number) => {title: string, details: Details}|null} describe
 */
function addTooltip(target, describe) {
    const tooltip = byId('tooltip');
    target.addEventListener('pointerleave', () => tooltip.hidden = true);
    target.addEventListener('pointermove', event => {
        const box = target.getBoundingClientRect();
        const tip = describe(event.clientX - box.left, event.clientY - box.top);
        tooltip.hidden = !tip;
        if (!tip)
            return;
        tooltip.replaceChildren(element('strong', '', tip.title), detailList(tip.details, ''));
        const left = Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 20);
        const fitsBelow = event.clientY + 18 + tooltip.offsetHeight < innerHeight;
        tooltip.style.left = `${Math.max(0, left)}px`;
        tooltip.style.top = `${event.clientY + (fitsBelow ? 18 : -tooltip.offsetHeight - 10)}px`;
    });
}

/**
 * Sizes a canvas for the screen's density, and clears it.
 * @param {HTMLCanvasElement} canvas @param {number} height
 */
function beginDrawing(canvas, height) {
    canvas.style.height = `${height}px`;
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11px ${getComputedStyle(document.body).fontFamily}`;
    pen.textBaseline = 'middle';
    return pen;
}

/**
 * @param {CanvasRenderingContext2D} pen @param {number} left @param {number} right
 * @param {number} height @param {string} stroke
 */
function hatch(pen, left, right, height, stroke) {
    pen.save();
    pen.beginPath();
    pen.rect(left, 0, right - left, height);
    pen.clip();
    pen.beginPath();
    for (let x = left - height; x < right; x += 7) {
        pen.moveTo(x, height);
        pen.lineTo(x + height, 0);
    }
    pen.strokeStyle = stroke;
    pen.stroke();
    pen.restore();
}
