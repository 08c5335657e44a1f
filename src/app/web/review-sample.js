// Made-up messages to a bicycle shop, for a first try.

export const SAMPLE_QUESTIONS = {
  team: {
    type: "choice",
    instructions: "Who should answer this message?",
    criteria: {
      workshop: "repairs and broken parts",
      delivery: "late, lost or wrong parcels",
      billing: "payments, invoices and refunds",
      sales: "advice before buying",
    },
  },
};

const THINGS = ["cargo bike", "front light", "child seat", "trailer", "folding bike", "battery", "pump", "lock"];
const MESSAGES = [
  "My # makes a grinding noise since yesterday.",
  "Can you have a look at the #? Something came loose.",
  "The # stopped working after a ride in the rain.",
  "I fell, and now the # is bent.",
  "It has been two weeks and there is no sign of my #.",
  "The courier left the # at the wrong house.",
  "Could the # come on Friday instead?",
  "The box was there this morning, but without the #.",
  "You charged me twice for the #.",
  "I sent the # back in May. Where is my money?",
  "My employer needs a receipt for the #, with the tax on it.",
  "The price on my statement is not what the # cost.",
  "Which # would you recommend for a hilly town?",
  "Do you have the # in green?",
  "Can I try the # before I decide?",
  "Is the cheaper # good enough for daily use?",
];

export function sampleTable() {
  const rows = ["", "Hello. ", "Good morning! "].flatMap((greeting) =>
    THINGS.flatMap((thing) => MESSAGES.map((message) => `"${greeting}${message.replace("#", thing)}"`)),
  );
  return `message\n${rows.join("\n")}\n`;
}
