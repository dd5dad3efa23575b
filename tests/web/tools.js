// Loads a package from the folder that tests/scripts/web-tools fills, which is outside the tree.

import { createRequire } from "node:module";

const folder = process.env.ROOST_WEB_TOOLS;
if (!folder) throw new Error("ROOST_WEB_TOOLS is not set: run tests/scripts/check-web");

export const tool = createRequire(`${folder}/`);
