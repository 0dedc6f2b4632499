// What makes k6 cheapest while it still records each request's name, status and times.
import http from "k6/http";
import { Counter } from "k6/metrics";

export const lean = { discardResponseBodies: true, systemTags: ["name", "status"] };

// Unlike check() and the built-in http_req_failed, this costs nothing while all goes well.
export const wrong = new Counter("wrong");
http.setResponseCallback(null);
