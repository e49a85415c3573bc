// The room that is left for panels, and how much of it their words take at each width.

#import "parts.typ": *
#show: styled

#context {
  let height(body, across) = measure(body, width: across).height.pt()
  let widths = data.shares.map(share => (width + gap) * share - gap)
  let measured = (
    width: width.pt(),
    height: sheet-height.pt() - height(above, sheet-width) - height(below, sheet-width),
    inner_widths: widths.map(across => (across - 2 * padding).pt()),
    panels: data.panels.map(words => widths.map(across => height(panel(words), across))),
  )
  [#metadata(measured) <measured>]
}
