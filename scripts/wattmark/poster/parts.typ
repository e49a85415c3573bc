// What stands above the tiles, a tile, and what stands below.

#import "theme.typ": *
#import "systems.typ": systems

// On one line if that takes little shrinking; else in lines of about equal length.
#let title = layout(area => {
  let (size, words) = (104 * unit, text(font: serif, weight: "bold", data.title))
  let lines = measure(text(size, words)).width / area.width
  set par(leading: 0.32em)
  if lines < 1.25 { text(size / calc.max(lines + 0.01, 1), words) } else {
    block(width: calc.min(lines / 2 + 0.1, 1) * 100%, shrunk(size, 156 * unit, words))
  }
})

#let title-band = block(width: sheet-width, fill: accent, inset: (x: margin, top: 56 * unit, bottom: 44 * unit), {
  set text(on-accent)
  let lines = (
    title,
    if data.authors != () { shrunk(38 * unit, 90 * unit, data.authors.join(", ")) },
    if data.affiliation != () { shrunk(27 * unit, 64 * unit, data.affiliation.join("; ")) },
    if data.authors == () and data.extent != "" { shrunk(32 * unit, 40 * unit, data.extent) },
  ).filter(line => line != none)
  let words = stack(..lines.enumerate().map(((index, line)) => pad(top: (0, 36, 20).at(calc.min(index, 2)) * unit, line)))
  if data.has_logo {
    let logo = read("logo", encoding: none)
    context {
      let natural = measure(image(logo, height: 150 * unit))
      let plate = image(logo, width: calc.min(natural.width, 400pt))
      grid(columns: (1fr, auto), gutter: margin, align: horizon, words, card(width: auto, plate))
    }
  } else { words }
})

// The authors' own words.
#let statement(heading, body) = card(stroke: (left: 12pt + heading-ink), radius: (right: 10pt), inset: (x: padding + 12pt, y: padding + 4pt), grid(
  columns: (auto, 1fr),
  gutter: 30 * unit,
  align: horizon,
  text(34 * unit, heading-ink, weight: "bold", heading),
  {
    set par(leading: 0.42em)
    text(font: serif, body)
  },
))

#let highlight(finding, height) = card(
  height: height,
  inset: (x: padding + 4pt, y: padding + 6pt),
  fill: if finding.is_warning { rgb("#FFF3E4") } else { white },
  {
    let title = text(if finding.is_warning { alarm } else { heading-ink }, font: serif, weight: "bold", finding.title)
    shrunk(46 * unit, 140 * unit, par(leading: 0.32em, linebreaks: "simple", title))
    v(22 * unit)
    shrunk(26 * unit, 150 * unit, par(leading: 0.42em, text(font: serif, finding.text)))
  },
)

#let highlights = {
  let count = data.highlights.len()
  for row in data.highlights.chunks(if count == 4 and sheet-height > sheet-width { 2 } else { calc.max(count, 1) }) {
    v(gap)
    abreast(row, highlight)
  }
}

#let above = {
  title-band
  pad(x: margin, top: 8 * unit, bottom: gap, {
    if data.question != "" {
      v(gap)
      statement("Question", shrunk(40 * unit, 130 * unit, data.question))
    }
    if data.highlights != () { highlights }
  })
}

// Its rows share any height that is to spare.
#let numbers(words, is-placed) = text(21 * unit, layout(area => {
  let header = words.columns.map(name => text(muted, weight: "bold", name))
  let widths = array.zip(header, ..words.rows).map(cells => calc.max(..cells.map(cell => measure(cell).width)) + 29 * unit)
  let padded(spare) = table(
    columns: widths.map(across => if widths.sum() < area.width { across.pt() * 1fr } else { auto }),
    align: horizon,
    inset: (x: 14 * unit, y: 13 * unit + spare / (words.rows.len() + 1) / 2),
    stroke: (_, row) => if row > 0 { (top: 1pt + ground.darken(15%)) },
    ..header,
    ..words.rows.flatten().map(cell => if widths.sum() < area.width { cell } else { breaking(area.width / 8, cell) }),
  )
  padded(if is-placed { area.height - measure(padded(0pt), width: area.width).height } else { 0pt })
}))

#let key-entry(entry) = box(inset: (right: 0.7em), {
  let dash = (dashed: (8pt, 4pt), dash-dot: (10pt, 4pt, 2pt, 4pt), dotted: (2pt, 4pt)).at(entry.dash, default: none)
  let stroke = line(length: 100%, stroke: (paint: rgb(entry.colour), thickness: 2 * entry.width_pt * unit, dash: dash))
  let mark = place(center + horizon, text(rgb(entry.colour), entry.marker))
  grid(columns: 2, gutter: 0.3em, box(width: 1.5em, height: 0.75em, place(horizon, if entry.dash != "" { stroke }) + mark), entry.text)
})

// With no height it holds its words alone, to be measured.
#let tile(words, height: auto, plot: none) = card(height: height, grid(
  columns: 100%,
  rows: (auto, if height == auto { auto } else { 1fr }, auto),
  {
    wrapped(text(30 * unit, heading-ink, weight: "bold", words.section) + h(0.5em) + text(25 * unit, words.heading))
    if words.caption != "" {
      v(16 * unit)
      wrapped(par(leading: 0.42em, text(27 * unit, font: serif, words.caption)))
    }
    if words.key != () {
      v(14 * unit)
      wrapped(text(19 * unit, words.key.map(key-entry).join(" ")))
    }
    v(18 * unit)
  },
  if "rows" in words { numbers(words, height != auto) } else { plot },
  if words.note != "" { pad(top: 9 * unit, wrapped(text(17 * unit, muted, words.note))) },
))

#let below = {
  pad(x: margin, bottom: 26 * unit, {
    if data.conclusions != () {
      v(gap)
      let points = if data.conclusions.len() > 1 { list(tight: true, ..data.conclusions) } else { data.conclusions.first() }
      statement("Conclusions", shrunk(36 * unit, 240 * unit, points))
    }
    systems
    section("Method", remark: if data.authors != () { data.extent } else { "" })
    card(inset: (x: padding, y: 22 * unit), {
      grid(
        columns: if data.zoom > 1.4 and data.method.len() > 2 { (1fr, 1fr) } else {
          data.method.map(((_, words)) => (words.len() + 70) * 1fr)
        },
        gutter: 32 * unit,
        ..data.method.map(((heading, words)) => wrapped(par(
          leading: 0.42em,
          text(22 * unit, heading-ink, weight: "bold", heading) + h(0.5em) + text(24 * unit, font: serif, words),
        ))),
      )
      if data.sources != () {
        v(20 * unit)
        text(17 * unit, muted, text(weight: "bold")[Sources of the references. ] + data.sources.join(" "))
      }
    })
  })
  block(width: sheet-width, fill: accent, inset: (x: margin, top: 22pt, bottom: 34pt), {
    set text(20pt, on-accent)
    let contact = shrunk(24pt, 44pt, text(weight: "bold", data.contact))
    grid(columns: (auto, 1fr), gutter: margin, align: (left + horizon, right + horizon), data.credit, contact)
  })
}

#let room() = sheet-height - (above, below).map(part => measure(part, width: sheet-width).height).sum()
