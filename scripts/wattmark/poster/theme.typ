// The data, the measures and colours that all parts share, and the ways to keep text in its place.

#let data = json("data.json")
// A small study sets everything larger.
#let unit = data.zoom * 1pt

// Every poster is laid out on a sheet with the area of A0, and is then scaled to its paper.
#let (paper-width, paper-height) = data.size_mm.map(side => side * 1mm)
#let to-paper = calc.sqrt(data.size_mm.product() / (841 * 1189))
#let (sheet-width, sheet-height) = (paper-width / to-paper, paper-height / to-paper)
#let margin = 56pt
#let width = sheet-width - 2 * margin
#let gap = 22pt
#let span-width(span) = (width + gap) * span / data.grid_columns - gap
#let smallest-type = 15pt
#let padding = 18 * unit

#let accent = rgb(data.colour)
#let is-light = oklab(accent).components().first() > 66%
#let ink = rgb("#1B2430")
#let on-accent = if is-light { ink } else { white }
#let heading-ink = if is-light { accent.darken(60%) } else { accent }
#let muted = rgb("#515C6B")
#let ground = rgb("#E9EDF2")
#let alarm = rgb("#B3261E")
#let serif = "Libertinus Serif"

#let styled(body) = {
  set text(font: "DejaVu Sans", size: 24 * unit, fill: ink)
  set par(leading: 0.52em, spacing: 0pt, linebreaks: "optimized")
  set block(spacing: 0pt)
  show regex("\\b[A-Za-z]{1,9}/s\\b"): box // a unit stays on one line
  body
}

// A word that is wider than `room` may break anywhere.
#let breaking(room, body) = {
  show regex("[^\\s\u{200B}]{12,}"): word => context {
    let loose = word.text.clusters().join("\u{200B}")
    if measure(loose).width > room { loose } else { word }
  }
  body
}

#let wrapped(body) = layout(area => breaking(area.width, body))

#let card(body, ..look) = block(width: 100%, inset: padding, radius: 10pt, fill: white, ..look, body)

// In the largest type, up to `size`, at which it is no taller than `height`.
#let shrunk(size, height, body) = layout(area => {
  let body = breaking(area.width, body)
  let fitting = size
  while fitting > smallest-type {
    let excess = measure(text(fitting, body), width: area.width).height / height
    if excess <= 1 { break }
    // Height goes as the square of the size, so this step does not overshoot by much.
    fitting = calc.max(fitting * calc.min(calc.pow(excess, -0.3), 0.96), smallest-type)
  }
  text(fitting, body)
})

// Cells side by side, as tall as the tallest. `make` takes an item and its height.
#let abreast(items, make) = context {
  let each = (width + gap) / items.len() - gap
  let height = calc.max(..items.map(item => measure(make(item, auto), width: each).height))
  grid(columns: (each,) * items.len(), gutter: gap, ..items.map(item => make(item, height)))
}

#let section(title, remark: "") = block(inset: (top: 26 * unit, bottom: 16 * unit), grid(
  columns: (auto, 1fr, auto),
  column-gutter: (18pt, if remark == "" { 0pt } else { 18pt }),
  align: horizon,
  text(34 * unit, heading-ink, weight: "bold", title),
  line(length: 100%, stroke: 2.5pt + heading-ink),
  context {
    let words = text(20 * unit, muted, remark)
    block(width: calc.min(measure(words).width, 0.7 * width), words)
  },
))
