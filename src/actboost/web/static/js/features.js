// Every file that adds to the page through `registry.js`. A later one can replace an earlier one's parts.

import "./views/label.js";
import "./views/review.js";
import "./views/progress.js";
import "./views/export.js";
import "./questions/task.js";
import "./questions/columns.js";
import "./questions/reading.js";
import "./panels/latest-answers.js";
import "./panels/advice.js";
import "./panels/map.js";
import "./panels/classes.js";
import "./panels/predictions.js";
import "./goals/progress.js";
import "./goals/export.js";
import "./goals/find.js";
import "./goals/best.js";
import "./panels/batches.js";
import "./panels/ask.js";
import "./panels/guesses.js";
import "./panels/why.js";
import "./team/screen.js";
import "./team/labeller.js";
