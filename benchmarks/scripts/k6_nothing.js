export const options = { systemTags: [] };

export default function () {}
