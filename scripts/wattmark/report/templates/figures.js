const PNG_SCALE = 2;
const LARGEST_CANVAS_PIXELS = 16e6; // a phone's browser refuses more

const bytesOf = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

function unpacked(base64) {
  return new Response(new Blob([bytesOf(base64)]).stream().pipeThrough(new DecompressionStream("gzip"))).blob();
}

// From the page alone, which may have been mailed without its folder of figures.
async function fileOf(figure, extension) {
  if (figure.dataset[extension]) return unpacked(figure.dataset[extension]);
  const { src } = figure.querySelector("img");
  if (src.startsWith(`data:image/${extension}`)) return new Blob([bytesOf(src.slice(src.indexOf(",") + 1))]);
  const image = Object.assign(new Image(), { src });
  await image.decode();
  const scale = Math.min(PNG_SCALE, Math.sqrt(LARGEST_CANVAS_PIXELS / (image.width * image.height)));
  const canvas = Object.assign(document.createElement("canvas"), { width: scale * image.width, height: scale * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

async function addPhoneDrawing(figure) {
  if (!figure.dataset.phone || figure.querySelector("source")) return;
  const source = Object.assign(document.createElement("source"), { media: `screen and ${phone.media}` });
  figure.querySelector("picture").prepend(source);
  const svg = await (await unpacked(figure.dataset.phone)).text();
  [source.width, source.height] = svg.match(/width="([\d.]+)pt" height="([\d.]+)pt"/).slice(1).map(Math.round);
  source.srcset = `data:image/svg+xml,${encodeURIComponent(svg)}`;
}

for (const figure of document.querySelectorAll("figure")) {
  for (const link of figure.querySelectorAll("a[download]")) {
    link.addEventListener("click", async (event) => {
      event.preventDefault();
      const href = URL.createObjectURL(await fileOf(figure, link.download.split(".").pop()));
      Object.assign(document.createElement("a"), { href, download: link.download }).click();
    });
  }
  const zoom = figure.querySelector(".zoom");
  zoom.addEventListener("click", () => zoom.setAttribute("aria-pressed", figure.classList.toggle("enlarged")));
  if (phone.matches) addPhoneDrawing(figure);
  phone.addEventListener("change", () => addPhoneDrawing(figure));
}
