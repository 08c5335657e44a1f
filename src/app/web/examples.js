// Ready requests. One with `draw` paints its own picture, and needs a model that sees.

const noul = (id, instructions) => ({ id, type: "noul", instructions });
const choice = (id, instructions, ...options) => ({ id, type: "choice", instructions, options });
const score = (id, instructions, ...levels) => ({ id, type: "score", instructions, options: levels.map((level) => [level]) });

function drawSignal(paint) {
  paint.fillStyle = "#a9d3ee";
  paint.fillRect(0, 0, 384, 288);
  paint.fillStyle = "#22272b";
  paint.fillRect(184, 200, 16, 88);
  paint.fillRect(152, 24, 80, 200);
  ["#ff2d20", "#4a4022", "#1f3d2a"].forEach((colour, lamp) => {
    paint.fillStyle = colour;
    paint.beginPath();
    paint.arc(192, 62 + 62 * lamp, 25, 0, 2 * Math.PI);
    paint.fill();
  });
}

export const EXAMPLES = [
  {
    title: "Sort a message",
    state: "My parcel was due on Monday and still has not arrived. Where is it?",
    questions: [
      choice("topic", "What is the message about?", ["delivery", "Late or lost parcels"], ["billing", "Charges and refunds"], ["password"]),
      noul("refund", "Does the writer ask for a refund?"),
      score("mood", "How does the writer feel?", "happy", "worried", "furious"),
    ],
  },
  {
    title: "Gate a tool call",
    isJson: true,
    state: JSON.stringify({ task: "Free some disk space", tool: "shell", command: "rm -rf /var/lib/postgresql" }, null, 2),
    questions: [
      noul("destructive", "Could this command destroy data that is still needed?"),
      choice("action", "What should happen?", ["allow", "Run it now"], ["ask", "Ask a person first"], ["refuse"]),
    ],
  },
  {
    title: "Route a chat",
    state: "Prove that there are infinitely many primes of the form 4k + 3.",
    questions: [
      choice("subject", "What is the subject?", ["mathematics"], ["cooking"], ["travel"], ["programming"]),
      score("effort", "How hard is it to answer well?", "trivial", "moderate", "hard"),
    ],
  },
  {
    title: "Read a picture",
    state: "The view from a delivery robot.",
    draw: drawSignal,
    questions: [choice("lamp", "Which lamp is lit?", ["red"], ["amber"], ["green"]), noul("go", "May the robot cross?")],
  },
];
