import http from "k6/http";
import { lean, wrong } from "./k6_common.js";

export const options = lean;

const url = __ENV.URL;
const size = Number(__ENV.SIZE);
// k6 would not decode a body that it discards.
const params = { headers: { "Accept-Encoding": "gzip" }, responseType: "binary" };

export default function () {
  const response = http.get(url, params);
  if (response.status !== 200 || response.body.byteLength !== size) wrong.add(1);
}
