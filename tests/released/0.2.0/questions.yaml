late: {type: noul, instructions: Is it late?}
team: {type: choice, criteria: {billing: , post: Parcels}}
