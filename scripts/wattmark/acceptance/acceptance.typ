// The report for the vendor. pdf.py gives the data.

#let data = json("data.json")
#let ink = rgb("#1B2430")
#let muted = rgb("#515C6B")
#let rule = 0.4pt + rgb("#C3CAD4")
// Each verdict has a sign as well as a colour, since the report gets printed in black and white.
#let looks = (
  pass: (sign: "✓", ink: rgb("#1B6B3A"), fill: rgb("#E6F3EA")),
  fail: (sign: "✗", ink: white, fill: rgb("#B3261E")),
  undecided: (sign: "?", ink: ink, fill: rgb("#F7CF5E")),
  not_measured: (sign: "○", ink: ink, fill: rgb("#C3CAD4")),
  not_checked: (sign: "–", ink: muted, fill: white),
)
#let several = data.systems.len() > 1
#let titled(words, system) = heading(if several { words + ": " + system.label } else { words })

#set document(title: "Acceptance report: " + data.headline)
#set text(font: "DejaVu Sans", size: 8.5pt, fill: ink)
#set page(paper: "a4", margin: (x: 17mm, top: 17mm, bottom: 19mm), footer: context text(7pt, muted)[
  Acceptance report · #data.headline · #data.made #h(1fr) Page #counter(page).display("1 of 1", both: true)
])
#set table(stroke: (x, y) => (bottom: rule), inset: (x: 4pt, y: 4pt))
#show heading.where(level: 1): set text(13pt)
#show heading.where(level: 2): set text(10pt)
#show heading: set block(above: 16pt, below: 8pt)
// A long host list or path may break anywhere.
#show regex("\\S{34,}"): word => word.text.clusters().map(box).join()

#let badge(verdict) = {
  let look = looks.at(verdict)
  box(fill: look.fill, inset: (x: 4pt), outset: (y: 2.5pt), radius: 2pt, text(
    8pt, look.ink, weight: "bold", data.words.at(verdict),
  ))
}
#let header(..names) = table.header(..names.pos().map(name => text(7.5pt, muted, weight: "bold", name)))
#let lines(items) = items.filter(item => item != "").join(linebreak())

#text(10pt, muted, weight: "bold", tracking: 1pt)[ACCEPTANCE REPORT] #h(1fr) #text(muted, data.lab)
#block(width: 100%, inset: 12pt, radius: 4pt, fill: looks.at(data.result).fill, {
  set text(fill: looks.at(data.result).ink)
  text(24pt, weight: "bold", data.headline)
  for system in data.systems { block(above: 9pt, text(11pt)[*#system.label.* #system.counts]) }
})

#for system in data.systems {
  if several { heading(system.label) }
  for listing in system.listings {
    heading(level: 2, listing.heading)
    table(columns: (26%, 1fr), ..listing.rows.map(row => (
      strong(row.nodes.split(",").map(part => [#part]).join([,#box()])), table.cell(breakable: false, stack(spacing: 7pt, ..row.causes)),
    )).flatten())
  }
  if system.facts.len() > 0 {
    heading(level: 2)[What was measured]
    table(columns: (26%, 1fr), ..system.facts.map(((name, fact)) => (text(muted, name), fact)).flatten())
  }
  for note in system.notes { par(text(muted, note)) }
}

#block(breakable: false, above: 18pt, grid(columns: (1fr, 1fr), column-gutter: 24pt, ..(
  "For the customer", "For the vendor",
).map(party => {
  strong(party)
  for field in ("Name", "Date", "Signature") {
    block(width: 100%, above: 16pt, inset: (bottom: 3pt), stroke: (bottom: 0.5pt + muted), text(7.5pt, muted, field))
  }
})))

#let cells = looks.pairs().map(((verdict, look)) => (
  verdict, table.cell(fill: look.fill, text(look.ink, look.sign)),
)).to-dict()

#for system in data.systems {
  pagebreak(weak: true)
  titled("Nodes and tests", system)
  block(sticky: true, looks.pairs().map(((verdict, look)) => {
    box(width: 11pt, fill: look.fill, stroke: rule, outset: (y: 2pt), align(center, text(look.ink, look.sign)))
    [ #data.words.at(verdict)]
  }).join(h(12pt)))
  for part in system.grids {
    set text(7pt)
    let count = part.columns.len()
    let starts = part.kinds.fold((2,), (found, kind) => found + (found.last() + kind.last(),))
    let upright(words) = rotate(-90deg, reflow: true, box(words))
    table(
      columns: (auto, ..(calc.min(16pt, 400pt / (count + 1)),) * (count + 1)),
      inset: (x, y) => if x == 0 { (right: 5pt, y: 2.6pt) } else { (y: 2.6pt) },
      align: (x, y) => if x == 0 { left + bottom } else { center + bottom },
      stroke: (x, y) => (bottom: rule, left: if x in starts { 0.8pt + muted } else if x > 0 and y > 0 { rule }),
      table.header(
        table.cell(colspan: 2)[],
        ..part.kinds.map(((name, span)) => table.cell(colspan: span, strong(if span < 3 { upright(name) } else { name }))),
        strong[Node], upright(strong[Verdict]), ..part.columns.map(upright),
      ),
      ..part.rows.map(row => (
        text(weight: if row.at(1) == "pass" { "regular" } else { "bold" }, row.first()),
        ..row.slice(1).map(verdict => cells.at(verdict)),
      )).flatten(),
    )
  }

  if system.details.len() > 0 { titled("Failures and open questions", system) }
  for node in system.details {
    heading(level: 2)[#node.node #h(4pt) #badge(node.verdict)]
    table(
      columns: (10pt, 1fr, 16%, 17%, 5%, 14%, 15%),
      stroke: none,
      inset: (x: 3pt, y: 2.5pt),
      header([], "Test on " + node.host, [Limit], [Measured], [GPU], [Serial], [PCI address]),
      ..node.checks.map(check => {
        let (look, span) = (looks.at(check.verdict), check.lines.len())
        let across(..arguments) = table.cell(rowspan: span, breakable: false, ..arguments)
        (
          table.hline(stroke: rule),
          across(inset: (x: 0pt), align: center, fill: look.fill, text(look.ink, look.sign)),
          across[#strong(check.check) \ #check.detail],
          across(text(7.5pt, check.limit)),
          ..check.lines.map(line => (
            text(7.5pt, lines((line.value, if line.repeats != "" { text(6.5pt, muted, line.repeats) } else { "" }))),
            if line.card.len() == 0 { table.cell(colspan: 3, text(7.5pt, muted)[the whole node]) } else {
              line.card.map(words => text(7pt, words))
            },
          )),
        )
      }).flatten(),
      table.hline(stroke: rule),
    )
    set par(spacing: 7pt)
    if node.more != "" { par(node.more) }
    par[*How it differs from the rest:* #if node.differs == "" [in nothing that was recorded] else [#node.differs].]
    if node.cards.len() > 0 { par(text(7.5pt)[*Its cards:* #node.cards.join("; ").]) }
    par[*To repeat it#if not system.has_slurm [, on the node]:* #raw(node.command)]
  }

  titled("The tests", system)
  par(system.method)
  set text(7.5pt)
  table(
    columns: (1fr, 22%, auto, auto, auto, auto),
    align: (x, y) => if x < 2 { left } else { right },
    inset: (x: 4pt, y: 3pt),
    header([Test], [Limit], [Lowest], [Median], [Highest], [Nodes passed]),
    ..system.tests.flatten(),
  )
}
