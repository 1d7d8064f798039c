import "uplot/dist/uPlot.min.css";
import "./styles/theme.css";
import "./styles/layout.css";
import "./styles/parts.css";
import "./styles/pages.css";
import { render } from "preact";
import { takeTokenFromLink } from "./api/client";
import { App } from "./app";
import { startTheme } from "./theme";

takeTokenFromLink();
// A tab that already shows the console follows the link without loading the page again.
addEventListener("hashchange", () => takeTokenFromLink() && location.reload());
startTheme();
render(<App />, document.getElementById("app") as HTMLElement);
