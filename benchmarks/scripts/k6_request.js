import { check } from "k6";
import http from "k6/http";

export const options = { discardResponseBodies: true };

export default function () {
  check(http.get(__ENV.URL), { "status is 200": (response) => response.status === 200 });
}
