// The sheet. Every part is placed, so there is never a second page.

#import "parts.typ": *
#set document(title: data.title, author: data.authors)
#set page(width: sheet-width, height: sheet-height, margin: 0pt, fill: ground)
#show: styled

#place(top, block(width: 100%, above))
#place(bottom, block(width: 100%, align(top, below)))
#context {
  let start = measure(above, width: sheet-width).height
  let room = sheet-height - start - measure(below, width: sheet-width).height
  let put(x, y, across, body) = place(top + left, dx: margin + x, dy: start + y, block(width: across, body))
  for (index, (words, at)) in data.panels.zip(data.places).enumerate() {
    let chart = if "rows" not in words { image("chart-" + str(index) + ".svg", width: 100%) }
    put(at.x_pt * 1pt, at.y_pt * 1pt, at.width_pt * 1pt, panel(words, height: at.height_pt * 1pt, chart: chart))
  }
  if data.panels == () {
    let words = wrapped(text(44 * unit, muted, data.nothing))
    put(0pt, 0pt, width, card(height: room, inset: 3 * margin, align(center + horizon, words)))
  }
}
