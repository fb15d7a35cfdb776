'use strict';

// The data that um-report writes into the page. Times are nanoseconds since a process began.

/**
 * @typedef {(number|null)[]} Metrics In the order of Report.metricNames; null was not measured.
 *
 * @typedef {object} Problem
 * @property {string} id
 * @property {number} allocation
 * @property {boolean} isMinor
 * @property {string} gain What its fix would save, in words.
 * @property {string} headline
 * @property {[string, string][]} clues Labelled places and figures.
 * @property {string} remarks
 * @property {string} quote
 * @property {string} advice
 * @property {string} alternatives
 * @property {string} code
 *
 * @typedef {object} Frame
 * @property {string} name
 * @property {string|null} [site]
 * @property {string} [inference] How it was worked out, where it was not recorded.
 *
 * @typedef {object} Row
 * @property {string} name
 * @property {Metrics} metrics
 * @property {boolean} [isRest] It sums the rows that the page had no room for.
 * @property {number} [id] Of an allocation.
 * @property {string|null} [site]
 * @property {string} [inference] Of a stack, as in Frame.
 * @property {string} [kind]
 * @property {number} [size] Of the largest instance.
 * @property {boolean} [sizeVaries]
 * @property {number} [instances]
 * @property {{host: number, gpu: number, toGpu: number, toHost: number}} [residency]
 * @property {{metric: string, min: number, mean: number, max: number, rank: number}} [spread]
 * @property {string} [allocation] The costliest in a region, or a stack's own.
 * @property {Frame[]} [frames] Innermost first.
 * @property {number} [depth]
 * @property {Metrics} [exclusive]
 *
 * @typedef {object} Lane
 * @property {'region'|'kernel'|'marker'} kind
 * @property {number} owner A thread or a device.
 * @property {string|null} thread Its name.
 * @property {number[][]} spans Start, duration, index in spanNames, and how many others it hides.
 *
 * @typedef {object} PageMap
 * @property {number} allocation
 * @property {string} name
 * @property {number} rank
 * @property {boolean} isSampled
 * @property {number} bytes
 * @property {number} rowBytes
 * @property {string[]} rows Runs: a letter for the state, then a number of columns.
 *
 * @typedef {object} StepBin Neighbouring steps.
 * @property {number} start
 * @property {number} steps
 * @property {number} length Of them all.
 * @property {Record<string, number|undefined>} amounts Sums, for the metrics that were measured.
 *
 * @typedef {object} Loop
 * @property {number} count Of its steps.
 * @property {number} rank
 * @property {string|null} marker The kernel or region that begins each step.
 * @property {number} kernelsInStep 0 where the marker is a region.
 * @property {StepBin[]} bins The first and the last hold what came before and after the loop.
 *
 * @typedef {object} Report
 * @property {string} program
 * @property {string} runLine
 * @property {string} filters
 * @property {string} version
 * @property {boolean} isSimulated
 * @property {boolean} isComplete
 * @property {number} rankCount
 * @property {number} noteCount
 * @property {{makesIncomplete: boolean, isWarning: boolean, code: string, text: string}[]} notes
 * @property {{key: string, value: string}[]} metadata
 * @property {{key: string, value: string}[]} platform
 * @property {string} outlook What all the fixes would save; may be empty.
 * @property {'worth-fixing'|'clear'|'unknown'} verdict
 * @property {number} problemCount
 * @property {Problem[]} problems
 * @property {string[]} metricNames
 * @property {number} lowerBounds A bit for each metric of which some was lost.
 * @property {Metrics} totals
 * @property {Row[]} allocations
 * @property {Row[]} kernels
 * @property {Row[]} stacks
 * @property {number} regionCount
 * @property {Row[]} regions Parents before their children.
 * @property {{first: number, last: number, metrics: Metrics}[]} ranks
 * @property {number[]} edges Of the columns of time.
 * @property {number[]} idleColumns
 * @property {Record<string, number[]|undefined>} series By metric, an amount for each column.
 * @property {number} laneRank
 * @property {Lane[]} lanes
 * @property {number} spansLeftOut
 * @property {string[]} spanNames
 * @property {Loop} [loop]
 * @property {PageMap[]} maps
 */

/** @type {Report} */
const report = JSON.parse(document.getElementById('data')?.textContent ?? '');

/** @param {Metrics} metrics @param {string} name */
function metricOf(metrics, name) {
    return metrics[report.metricNames.indexOf(name)];
}

/** @param {string} name */
function isPresent(name) {
    return Boolean(metricOf(report.totals, name));
}

/** @param {string} name @param {number|null} value */
function boundMark(name, value) {
    return value && report.lowerBounds >> report.metricNames.indexOf(name) & 1 ? '≥' : '';
}
