// The poster. Its words are in data.json, its colours and margins in theme.typ, and its parts in parts.typ.
// To typeset it in this folder: typst compile --font-path . poster.typ
// Every part is placed, so there is never a second page.

#import "parts.typ": *
#set document(title: data.title, author: data.authors)
#set page(width: paper-width, height: paper-height, margin: 0pt, fill: ground)
#show: styled

#let figures = context block(width: width, height: room(), {
  for (index, (words, at)) in data.tiles.zip(data.places).enumerate() {
    let body = if "rows" not in words { image("plot-" + str(index) + ".svg", width: 100%) }
    let placed = block(width: span-width(at.span), tile(words, height: at.height_pt * 1pt - gap, plot: body))
    place(dx: span-width(at.column) + gap, dy: at.top_pt * 1pt, placed)
  }
  if data.tiles == () {
    card(height: 100%, inset: 3 * margin, align(center + horizon, wrapped(text(44 * unit, muted, data.nothing))))
  }
})

#place(top + left, scale(to-paper * 100%, origin: top + left, block(width: sheet-width, height: sheet-height, {
  place(top, above + pad(x: margin, figures))
  place(bottom, block(width: 100%, align(top, below)))
})))
