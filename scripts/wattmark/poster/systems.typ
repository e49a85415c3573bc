// The systems' cards, and their wiring.

#import "theme.typ": *

#let wire = rgb("#6B7685")
#let fills = (host: rgb("#DCE9F5"), switch: rgb("#EEEEEE"), gpu: rgb("#DFF0E6"))
#let hive-fills = (rgb("#FBE3B0"), rgb("#D0E9F9"), rgb("#EBCFDD"), rgb("#D9D9D9"))
#let fabric-inks = (rgb("#0072B2"), rgb("#D55E00"), rgb("#009E73"))

#let wirings = data.systems.map(system => system.diagram).filter(wiring => wiring != none)

#let diagram(wiring, room) = {
  let (columns, levels) = (0, 1).map(axis => calc.max(..wiring.boxes.map(part => part.at.at(axis))) + 1)
  let hosts = wiring.boxes.filter(part => part.kind == "host")
  let pitch = calc.min(room / columns, 110 * unit)
  let size = calc.max(14pt, calc.min(pitch / 3, 20 * unit))
  let (box-height, storey) = (1.65 * size, 2.6 * size)
  let x(column) = (room - pitch * columns) / 2 + pitch * (column + 0.5)
  let y(level) = storey * (levels - 1 - level) + box-height / 2
  let floor = y(0) + box-height / 2
  // The same on every card, so that their GPUs stand in one line.
  let fabric = if wirings.any(each => each.arcs + each.switched != ()) { storey } else { 0pt }
  let path(stroke, start, ..rest) = place(curve(stroke: stroke, curve.move(start), ..rest.pos().map(curve.line)))
  let label(centre, across, words, ..look) = place(
    dx: centre.first() - across / 2,
    dy: centre.last() - box-height / 2,
    box(width: across, height: box-height, radius: 4pt, ..look, align(center + horizon, text(size, words))),
  )

  block(width: room, height: floor + fabric, {
    let sockets = hosts.filter(part => part.text != "host").map(part => (x(part.at.first()), y(part.at.last())))
    if sockets.len() > 1 { path(4pt + wire, ..sockets) }
    for part in wiring.boxes.filter(part => part.parent != none) {
      let ((column, level), (above, top)) = (part.at, part.parent)
      let bend = y(top) + storey / 2
      path(1.3pt + wire, (x(column), y(level)), (x(column), bend), (x(above), bend), (x(above), y(top)))
    }
    for (ends, rank) in wiring.arcs {
      let (left, right) = ends.map(x)
      let low = floor + size * (0.53 + 2.93 * (ends.last() - ends.first()) / columns)
      place(curve(
        stroke: (1.4 + 1.2 * rank) * unit + fabric-inks.at(calc.rem(rank, 3)),
        curve.move((left, floor)),
        curve.cubic((left, low), (right, low), (right, floor)),
      ))
    }
    if wiring.switched != () {
      let ends = wiring.switched.map(x)
      for column in ends { path(3pt + fabric-inks.first(), (column, floor), (column, y(-1))) }
      let (left, right) = (ends.first(), ends.last())
      label(((left + right) / 2, y(-1)), right - left + 0.84 * pitch, text(white)[NVSwitch], fill: fabric-inks.first())
    }
    let per-host = room / calc.max(hosts.len(), 1)
    let switches = wiring.boxes.filter(part => part.kind == "switch")
    for part in wiring.boxes {
      let level = switches.filter(other => other.at.last() == part.at.last()).len()
      let (across, words) = if part.kind == "gpu" {
        (0.84 * pitch, if pitch > 4.6 * size { "GPU " + part.text } else if pitch > 0.8 * size * part.text.len() { part.text })
      } else if part.kind == "switch" {
        if room / level > 3.1 * size { (2.8 * size, "PCIe") } else { (0.6 * pitch, none) }
      } else if per-host > 5.4 * size { (5.2 * size, part.text) } else { (0.84 * per-host, part.text.replace("NUMA ", "N")) }
      label(
        (x(part.at.first()), y(part.at.last())),
        across,
        words,
        fill: if part.hive == none { fills.at(part.kind) } else { hive-fills.at(calc.rem(part.hive, 4)) },
        stroke: if part.is_faulty { 3pt + alarm } else { 1pt + wire },
      )
    }
  })
}

#let count = data.systems.len()
#let is-narrow = count * data.zoom > 5

#let system-card(system, height) = card(
  height: height,
  inset: if is-narrow { 14pt } else { padding },
  stroke: (top: 7pt + rgb(system.colour)),
  radius: (bottom: 10pt),
  {
    let size = if is-narrow { 17 * unit } else { 22 * unit }
    let name = text(rgb(system.colour), system.marker + " ") + text(weight: "bold", system.label)
    let remarks = ((system.origin, muted), (system.fault, alarm)).filter(((words, _)) => words != "")
    let remarks = remarks.map(((words, tone)) => text(size, tone, weight: "bold", words))
    let wiring = if system.diagram != none { layout(area => diagram(system.diagram, area.width)) }
    let facts = system.facts.map(words => wrapped(text(size, muted, words)))
    let words = stack(spacing: 0.6 * size, v(2pt) + shrunk(1.22 * size, 3.6 * size, name), ..facts, ..remarks)
    // One host with one GPU has no wiring to show.
    if count <= 2 and (wiring == none or system.diagram.boxes.len() <= 2) {
      let facts = wrapped(text(size, muted, system.facts.join(" · ", default: "")))
      stack(spacing: 0.6 * size, v(2pt) + shrunk(1.22 * size, 3.6 * size, name), facts, ..remarks)
    } else if count <= 2 {
      grid(columns: (1fr, 1fr), rows: if height == auto { auto } else { 100% }, gutter: gap, align: (top, bottom), words, wiring)
    } else {
      words + v(14pt) + align(bottom, wiring)
    }
  },
)

#let systems = if count > 0 {
  section(if count == 1 { "System" } else { "Systems" }, remark: data.systems_note)
  abreast(data.systems, system-card)
}
