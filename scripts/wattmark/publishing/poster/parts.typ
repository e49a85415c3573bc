// What stands above the panels, a panel, and what stands below.

#import "theme.typ": *
#import "systems.typ": systems

#let title-band = block(width: sheet-width, fill: accent, inset: (x: margin, top: margin, bottom: 44 * unit), {
  set text(on-accent)
  let lines = (
    shrunk(104 * unit, 156 * unit, par(leading: 0.32em, text(font: serif, weight: "bold", data.title))),
    if data.authors != () { shrunk(38 * unit, 90 * unit, data.authors.join(", ")) },
    if data.affiliation != () { shrunk(27 * unit, 64 * unit, data.affiliation.join("; ")) },
    if data.authors == () and data.scope != "" { shrunk(32 * unit, 40 * unit, data.scope) },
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

#let highlight(finding, height, size) = card(
  height: height,
  fill: if finding.is_warning { rgb("#FFF3E4") } else { white },
  {
    kicker(finding.topic)
    let headline = text(if finding.is_warning { alarm } else { heading-ink }, weight: "bold", finding.headline)
    block(height: 1.55 * size, align(horizon, shrunk(size, 0.8 * size, headline)))
    shrunk(26 * unit, 200 * unit, par(leading: 0.42em, text(font: serif, finding.text)))
    v(4pt)
  },
)

// The big figures share a size, unless one is much longer than the others.
#let highlights = context {
  let room = (width + gap) / data.highlights.len() - gap - 2 * padding - 1pt
  let fitting(finding) = 100pt * (room / measure(text(100pt, weight: "bold", finding.headline)).width)
  let size = calc.min(80 * unit, calc.max(48pt, calc.min(..data.highlights.map(fitting))))
  abreast(data.highlights, (finding, height) => highlight(finding, height, size))
}

#let above = {
  title-band
  pad(x: margin, {
    if data.highlights != () {
      v(30 * unit)
      highlights
    }
    systems
    section("Results", remark: if data.authors != () { data.scope } else { "" })
  })
}

#let numbers(words, is-placed) = {
  set text(21 * unit)
  table(
    columns: words.columns.map(name => if name == "Remarks" { 1fr } else if "Remarks" in words.columns { auto } else if name == "System" { 1fr } else { auto }),
    rows: (auto, if is-placed and words.rows.len() == 1 { 1fr } else { auto }),
    align: horizon,
    inset: (x: 14 * unit, y: 13 * unit),
    stroke: (_, row) => if row > 0 { (top: 1pt + ground.darken(15%)) },
    ..words.columns.map(name => text(muted, weight: "bold", name)),
    ..words.rows.flatten(),
  )
}

// With no height it holds its words alone, to be measured.
#let panel(words, height: auto, chart: none) = card(height: height, grid(
  columns: 100%,
  rows: (auto, if height == auto { auto } else { 1fr }, auto),
  {
    par(text(25 * unit, heading-ink, weight: "bold", words.section) + h(0.5em) + text(22 * unit, words.heading))
    if words.key != () {
      let entry(key) = box(inset: (right: if key.text == "" { 0pt } else { 1em }), text(rgb(key.colour), key.mark) + " " + key.text)
      v(14 * unit)
      text(16 * unit, words.key.map(entry).join(" "))
    }
    v(14 * unit)
  },
  if "rows" in words { numbers(words, height != auto) } else { chart },
  if words.note != "" { pad(top: 9 * unit, text(15 * unit, muted, words.note)) },
))

#let below = {
  pad(x: margin, bottom: 26 * unit, {
    section("Method")
    let paragraphs = data.method + if data.left_out != "" { ((heading: "Not shown", text: data.left_out),) }
    card(inset: (x: padding, y: 22 * unit), {
      grid(
        columns: paragraphs.map(paragraph => (paragraph.text.len() + 45) * 1fr),
        gutter: 32pt,
        ..paragraphs.map(paragraph => par(
          leading: 0.42em,
          text(22 * unit, heading-ink, weight: "bold", paragraph.heading)
            + h(0.5em)
            + text(26 * unit, font: serif, paragraph.text),
        )),
      )
      if data.sources != () {
        v(20 * unit)
        text(17 * unit, muted, text(weight: "bold")[Sources of the references. ] + data.sources.join(" "))
      }
    })
  })
  block(width: sheet-width, fill: accent, inset: (x: margin, top: 22pt, bottom: 34pt), {
    set text(20pt, on-accent)
    grid(columns: (auto, 1fr), gutter: margin, align: (left, right), data.credit, text(24pt, weight: "bold", data.contact))
  })
}
