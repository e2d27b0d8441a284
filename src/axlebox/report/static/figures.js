// Draws each figure as it nears the screen, so that a page of hundreds opens at once.
(() => {
  const template = JSON.parse(document.getElementById("plot-theme").textContent);
  const waiting = new Set(document.querySelectorAll(".plot"));
  // A finger on a plot must scroll the page, not zoom the plot.
  const dragmode = matchMedia("(pointer: coarse)").matches ? false : "zoom";
  const config = { displayModeBar: false, responsive: true, showTips: false };

  function draw(plot) {
    if (!waiting.delete(plot)) return;
    const { data, layout } = JSON.parse(plot.nextElementSibling.textContent);
    Plotly.newPlot(plot, data, { template, dragmode, ...layout }, config);
  }

  const observer = new IntersectionObserver(
    (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => setTimeout(draw, 0, entry.target)),
    { rootMargin: "300px" },
  );
  waiting.forEach((plot) => observer.observe(plot));

  // Paper is narrower than the screen. With a viewBox, the style sheet can scale each drawing to fit.
  addEventListener("beforeprint", () => {
    waiting.forEach(draw);
    for (const svg of document.querySelectorAll(".main-svg")) {
      svg.setAttribute("viewBox", `0 0 ${svg.getAttribute("width")} ${svg.getAttribute("height")}`);
    }
  });
  addEventListener("afterprint", () => {
    for (const svg of document.querySelectorAll(".main-svg")) svg.removeAttribute("viewBox");
  });
})();
