import http from "k6/http";
import { lean, wrong } from "./k6_common.js";

export const options = lean;

const orders = `${__ENV.URL}/orders`;
const order = JSON.stringify({ item: 7, quantity: 2 });
const headers = { Authorization: `Bearer ${__ENV.TOKEN}` };
const tags = { name: "order" };
const creating = {
  headers: { ...headers, "Content-Type": "application/json" },
  responseType: "text",
};
const reading = { headers, tags, responseType: "text" };
const deleting = { headers, tags };

export default function () {
  const created = http.post(orders, order, creating);
  if (created.status !== 201) return wrong.add(1);
  const id = created.json("id");
  const url = `${orders}/${id}`;
  const read = http.get(url, reading);
  if (read.status !== 200 || read.json("id") !== id) return wrong.add(1);
  if (http.del(url, null, deleting).status !== 204) wrong.add(1);
}
