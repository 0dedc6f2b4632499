import { check } from "k6";
import http from "k6/http";

const documents = Array.from({ length: 10 }, (_, project) => `document-${project}`);

export default function () {
  const document = documents[__ITER % documents.length];
  const response = http.get(http.url`${__ENV.URL}/${document}`);
  check(response, { "status is 200": (response) => response.status === 200 });
}
