import http from "k6/http";
import { lean, wrong } from "./k6_common.js";

export const options = lean;

const urls = ["login", "account", "account"].map((path) => `${__ENV.URL}/${path}`);

// k6 gives each iteration an empty jar.
export default function () {
  for (const url of urls) {
    if (http.get(url).status !== 200) return wrong.add(1);
  }
}
