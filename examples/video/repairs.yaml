visible: {type: noul, instructions: "Can a phone's screen be seen?"}
flicker: {type: noul, instructions: "Does the screen flicker?"}
cracked: {type: noul, instructions: "Is the glass cracked?"}
lit: {type: noul, instructions: "Does the screen light up at all?"}
