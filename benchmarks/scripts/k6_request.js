import http from "k6/http";
import { lean, wrong } from "./k6_common.js";

export const options = lean;

const url = __ENV.URL;
const params = __ENV.HEADERS ? { headers: JSON.parse(__ENV.HEADERS) } : undefined;

export default function () {
  if (http.get(url, params).status !== 200) wrong.add(1);
}
