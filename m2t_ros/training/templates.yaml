# Model-written sentence templates for the training set.
#   (x|y)         one of the alternatives
#   <name>        one entry of `lists.name`
#   {a} to {e}    nouns; {as} to {es} are their plurals
#   {name}        a value from one entry of the intent's `slots`, whose values are sampled together
# The parser accepts the `canonical` templates. The first one defines the query of the intent's `paraphrases`.

lists:
  opening:
    - (hey|hi|hello|ok|okay|so|right|well|um|erm|hmm|oi|yo|listen|look|alright|now then|by the way|btw|oh|argh|mate|buddy)(,||!)
    - (quick|silly|random|last|another|honest|serious|small|daft) (question|one|thing|query)(:|,|.)
    - (sorry|excuse me|pardon me|apologies|good morning|good evening|dear sir|hello friend|thanks|cheers)(,|.)
    - (out of (curiosity|interest)|just (curious|wondering|checking|so I know)|for the record|between us|before I forget|while you're at it|humour me|be honest)(,|:)
    - <someone> (wants to know|is asking|keeps asking|asked me|needs to know|just texted|is on the line|says I should check|is coming (over|round|later))(,|:|.)
    - (I'm|we're|I am|we are) <busy>(,|.|, so| and I wonder,)
    - (for|it's for|this is for|I need it for) (the|my|our|a) <paperwork>(,|:|.)
    - before (I|we) (leave|go out|sign|order anything|start|call them|head off|lock up|decide)(,|:)
    - (settle (an argument|this|something)|help me out|jog my memory|do me a favour|first day here|long story|in a hurry|running late|busy day|no rush)(,|:|.)
  closing:
    - (please|pls|thanks|thx|cheers|mate|buddy|ta|thank you|friend|sir)
    - (again|exactly|roughly|then|anyway|these days|at the moment|right now|today|currently|for me|would you say|do you reckon|if you know|I wonder|actually|lol|asap)
    - (I (forget|forgot|have no idea|keep forgetting|need to know)|<someone> (is asking|wants to know|needs it)|it's for the <paperwork>|it's urgent|just curious|any idea|help)
  someone: [(my|the|our) (boss|landlord|neighbour|cleaner|builder|plumber|manager|flatmate|decorator|inspector|client|agent|caretaker|electrician), (mum|dad|grandma|my wife|my husband|my kid|reception|security|HR|IT|maintenance|Sam|Priya|Tom)]
  busy: [(moving (out|in|house)|redecorating|tidying up|having a party|expecting visitors|rearranging things|doing an audit|planning the layout|packing|new to this place|exhausted|late|confused|lost|filling in a form|making a list|going shopping|renovating)]
  paperwork: [(report|survey|audit|lease|listing|checklist|spreadsheet|claim|order|move|party|safety check|handover|quote|homework)]
  tell: [(tell me|let me know|remind me|say me|could you say|can you check|do you know|any idea|I wonder|I'd love to know|I need to know|I want know|find out|work out|check|I was wondering|kindly advise|enlighten me on|do you happen to know|I can't remember|<someone> asked|I have no clue)]
  give: [(give me|gimme|I need|I want|I'm after|get me|tell me|report|state|read me|look up|work out|<someone> (needs|wants)|can I have|hit me with|kindly provide|what's|which is|remind me of|help me with|jot down|estimate|I keep forgetting)]
  the: [the, the, the, the, the, the, my, our, that]
  here: [(here|in here|around|around here|about|in this place|in this room|anywhere|on site|lying around|knocking about|at home|||)]
  thing: [(what|what|which thing|which object|which item|what thing|what stuff|which piece)]
  unverifiable_adjective: [broken, dirty, clean, expensive, cheap, new, stolen, borrowed, spare, favourite, wet, dusty, heavy, noisy, faulty, cracked, stained, rented, vintage, fake, damaged, unused, sticky, smelly, hot, charged, locked, loose, safe, fragile, missing, reserved, occupied, free, working, comfy, insured, waterproof, handmade, adjustable, foldable, leaking, scratched, ugly, valuable, warm, rusty, torn, available, booked, recyclable, electric, sturdy, expired, second-hand, for sale, mine, yours, in use, out of order, under warranty, worth keeping, on loan]
  unverifiable_clause:
    - (that|which) (leaks|rattles|creaks|smells|broke|beeps|still works|fell over|arrived yesterday|needs fixing|nobody uses|came from Spain)
    - (that |which |)(I|we|<someone>) (bought|ordered|likes|broke|mentioned|lent us|repaired|sold|used yesterday|left behind|talked about|gave me|prefers)
    - (from (the shop|last year|the catalogue|the advert)|for (guests|the baby|sale)|with the (scratch|stain|dent|sticker|warranty)|belonging to <someone>)
  chore: [(make (tea|dinner|a sandwich)|clean it|wipe it down|switch it (on|off)|open it|pick it up|bring it here|take a photo|wait an hour|sing|fix it|empty it|water it|peel the carrots|call me|dance|lock it|push it)]
  condition: [(if|when|unless|once|after|only if|as soon as|until) (it rains|I say so|someone calls|the meeting ends|lunch is over|<someone> (arrives|leaves)|it gets dark|you hear a noise|midnight)]

intents:
  - category: counting
    weight: 2.5
    canonical: ["How many {as} are there?", "How many {a}(s) are in this room?", "Count the {as}.", "What is the number of {as}?"]
    paraphrases:
      - "<give> (the|a) (number|total|tally|count|headcount|quantity|amount|figure|sum) (of|for|on) (the |our |){as}"
      - "(tally|add|count|total|sum|reckon) up (the|our|all the) {as} <here>"
      - "(do|run|take|make) a (quick |rough |)(count|tally|census|roll call|inventory|stock check) (of|on) (the |){as}"
      - "how many {as} (have we got|do we (own|keep|possess)|did you (spot|clock|come across|notice)|are we (up to|looking at|dealing with)|exist|live here|does this place (have|boast)|have piled up|it has|there is|are knocking about|does that make|we got)"
      - "<tell> how many {as} (there are|we (have|own|keep)|you (found|counted)|this place has|turned up|is here)"
      - "{as}(,|:| -|?) (how many|count|number|total|quantity|amount|how many of them|what's the (count|tally|number|score)|how many pieces|in what number)"
      - "(what's|what is|what about) (the|our|my) {a} (count|tally|total|number|population|inventory|stock|headcount)"
      - "(how much|what amount of|which number of|no. of|num|# of|count of|how many units of|how many of) ({as}|{a}) (there is|is here|we have|are present|)"
      - "(I|we) (lost count of|keep miscounting|must count|seem to have loads of) (the |){as}(.|,) (how many (is it|are there|in all|exactly)|what's the (number|total))"
      - "(put a number on|enumerate|quantify|number) (the|our) {as}"
      - "how are we (doing|fixed|off) for {as}, (in numbers|how many)"
  - category: counting
    slots: [{rel: near, said: (near|around|round|by|close to|clustered around|grouped by)}, {rel: "on", said: (on|on top of|sitting on|piled on|left on|upon)}, {rel: under, said: (under|beneath|tucked under)}]
    canonical: ["How many {as} are {rel} the {b}?"]
    paraphrases:
      - "<give> (the|a) (number|total|tally|count) of (the |){as} {said} <the> {b}"
      - "{as} {said} <the> {b}(,|:) (how many|what's the (count|total|number)|count them)"
      - "how many {as} (have we got|did you spot|ended up|do we keep|are we looking at)(,|) {said} <the> {b}"
      - "(tally|add|count) up the {as} {said} <the> {b}"
      - "{said} <the> {b}, how many {as} (it has|are we up to|do you make it)"
  - category: verification
    weight: 2
    canonical: ["Is there a {a}?", "Is there a {a} in this room?", "Do we have a {a}?"]
    paraphrases:
      - "(any|is there any|found any|seen any) (trace|hint|chance|sight|evidence|sign|sort|kind) of a {a} <here>"
      - "(did|have) you (ever |by any chance |)(spot|spotted|notice|noticed|run into|bump into|stumble on|come upon|encounter|clock|log|lay eyes on) a {a} <here>"
      - "(does|do) (this place|the room|we|the flat) (come with|feature|include|boast|own|offer|possess|run to) a {a}"
      - "(exists|it exists|there is|is existing|it has|is available|have here|got) (a|one|some|any) {a} <here>"
      - "(I hope|I assume|I take it|surely|I bet|tell me|confirm|I heard|I think) (there's|there is|we have|we've got) a {a} <here>(, right|, yes|, correct|, or am I wrong|)"
      - "{a} <here>(,|:|?) (yes or no|yes/no|present|got one|do we have one|is there one|true or false)"
      - "(is|was) a {a} (present|included|supplied|installed|to be found|to be had|part of the deal|ever delivered) <here>"
      - "<tell> (if|whether) (there's|we own|we've got|you found|it exists) a {a} <here>"
      - "(would|might|could) there (be|happen to be) (a|such a thing as a|something like a) {a} <here>"
  - category: measurement
    weight: 3
    slots: &sizes
      - {adj: tall, said: (tall|tall|high), dim: height, wise: (heightwise|top to bottom|vertically|from base to top|bottom to top)}
      - {adj: tall, said: (tall|tall|high), dim: height, wise: (height-wise|upwards|ground to tip)}
      - {adj: wide, said: (wide|wide|broad), dim: (width|width|breadth), wise: (widthwise|side to side|across|width-wise)}
      - {adj: long, said: long, dim: length, wise: (lengthwise|end to end|length-wise)}
    canonical: ["How {adj} is the {a}?"]
    paraphrases:
      - "<give> (the {dim} of <the> {a}|<the> {a}'s {dim}|a {dim} for <the> {a})"
      - "<tell> (how {said} <the> {a} (is|stands|measures|comes out)|what {dim} <the> {a} (is|has))"
      - "how {said} (does <the> {a} (stand|get|go|measure|come|run|stretch)|would you say <the> {a} is|it is <the> {a}|is that {a} of ours|a {a} have we got)"
      - "(what|which|how much|how much of) {dim} (has|is|have) <the> {a}"
      - "<the> {a}(,|) (has|is|measures|is of) (what|which|how much) (in |of |){dim}"
      - "(<the> |){a}(,|:|'s|) ({dim}|{wise}|how {said})(|, what is it|, what do you get|, what are we looking at|, measure it)"
      - "(what does|how much does|how much) <the> {a} (measure|come to|come in at|span) ({wise}|in {dim})"
      - "(measure|size up|put a tape on|run a tape over) <the> {a}(,|) ({wise}|for {dim}|its {dim})"
  - category: measurement
    weight: 0.8
    slots: *sizes
    canonical: ["How {adj} is the {a}, in {unit}?"]
    paraphrases:
      - "<give> (the {dim} of <the> {a}|<the> {a}'s {dim})(,|) in {unit}"
      - "how (many|much) {unit} ({said} is|of {dim} has|is the {dim} of|is {said}) <the> {a}"
      - "(in {unit}, |{unit} please: )(how {said} does <the> {a} (stand|come out)|{a} {dim})"
      - "(<the> |){a}(,|) ({dim}|{wise})(,|) (in |){unit}"
  - category: measurement
    weight: 1.5
    canonical:
      - "What is the length of the longest dimension (length, width, or height) of the {a}, measured in centimeters?"
      - "What is the longest dimension of the {a}, in centimeters?"
  - category: measurement
    weight: 0.4
    canonical: ["How big is the {a}?"]
    paraphrases:
      - "<give> (the (dimensions|measurements|size|dims) of <the> {a}|<the> {a}'s (dimensions|measurements|size))"
      - "(what sort of size is|how bulky is|how much big is|size up) <the> {a}"
  - category: measurement
    weight: 1.3
    canonical:
      - "How big is this room?"
      - "What is the size of this room (in square meters)? If multiple rooms are shown, estimate the size of the combined space."
      - "What is the area of this room?"
    paraphrases:
      - "<give> the (floor area|area|surface|footprint|floor space|square meterage|extent|acreage) (of this (room|place|space)|in here|here)"
      - "how much (floor|floor space|space|area|surface|ground|square meter) (have we got|is there|does this (room|place) (have|cover|take up|offer)|are we (standing on|paying for)|has this room) <here>"
      - "how (spacious|large|vast|sizeable|cramped|much big) is (it in here|this (room|place|space))(|, in area|, floor-wise)"
      - "(this |the |)room(,|:|) (area|size|sqm|m2|how many (square metres|sqm|metres squared))"
      - "how many (square metres|metres square|sqm) (has|is|makes|would I need to (tile|cover)) (this room|this place)"
      - "if I (tiled|covered|varnished) this (whole |)room, (how much area|what area) would that be"
  - category: measurement
    weight: 2.5
    canonical:
      - "How far is the {a} from the {b}?"
      - "Measuring from the closest point of each object, what is the distance between the {a} and the {b} (in meters)?"
      - "What is the distance between the {a} and the {b}?"
    paraphrases:
      - "<give> the (distance|gap|spacing|separation|stretch|clearance|span|range) (from <the> {a} to|between <the> {a} and|separating <the> {a} from) <the> {b}"
      - "(<the> |){a} (to|->|-|and|&|vs|till) (<the> |){b}(,|:|) (distance|gap|how far|how many metres|how far apart|what's the (gap|distance|stretch|damage in metres)|they are how distant|how long a walk)"
      - "how (much|many) (space|room|distance|floor|metres|daylight|air) (is there|lies|have we got|sits|there is|it has) between <the> {a} and <the> {b}"
      - "how (long|big|much of) a (walk|hike|stretch|gap|journey|hop) (is it |would it be |)from <the> {a} (to|until|over to) <the> {b}"
      - "(what|how many metres|how much) (separates|divides|keeps apart) <the> {a} (from|and) <the> {b}"
      - "from <the> {a} (to|until|up to) <the> {b}(,|) (is how far|how much distance|what is the (length|span|reach)|it makes how many metres)"
      - "<tell> how (far|distant|far off|far removed) <the> {a} (is|sits|stands|lies) from <the> {b}"
      - "(if I stretched a (string|tape|wire)|pace it out|in a straight line|as the crow flies) from <the> {a} to <the> {b}, (how long|how far|what length)"
  - category: measurement
    weight: 0.4
    canonical: ["How far is the {a} from the {b}, in {unit}?"]
    paraphrases:
      - "how many {unit} (lie|are we talking|it has|would I pace) (between <the> {a} and|from <the> {a} to) <the> {b}"
      - "{a} to {b}(,|:) (gap|distance|) in {unit}"
  - category: measurement
    canonical: ["How far is the {a}?", "How far away is the {a} from me?"]
    paraphrases:
      - "how (much|many) (distance|metres|ground|way) (lies between you and|is left to|until you reach|is it from here to|do you have to cover to|separates (you|us|me) from|remains until) <the> {a}"
      - "<give> (your|the|my|our) (range|distance) (to|from) <the> {a}"
      - "how (far off|distant|far out|long a walk away) (is|stands|lies) <the> {a}"
      - "(you|me|here) (to|and) (<the> |){a}(,|:) (how far|distance|what's the gap)"
  - category: comparison
    weight: 2
    slots: &ranges
      - {more: closer, most: closest, to: to, said: (closer to|nearer|nearer to|more close to|more near of|handier for|the shorter (trip|hop) from|less far from|tighter to), top: (closest to|nearest|nearest to|the most near to|the least far from|the shortest hop from)}
      - {more: farther, most: farthest, to: from, said: (further from|farther from|more far from|more distant from|the longer (trip|walk) from|further away from), top: (furthest from|farthest from|the most far from|most distant from|most remote from|the longest way from)}
    canonical: ["Which is {more} {to} the {c}, the {a} or the {b}?"]
    options: ["{a}", "{b}"]
    paraphrases:
      - "(<the> |){a} (or|vs|versus) (<the> |){b}(,|:) (which|who|which one|what) (is|sits|stands|lies|ended up|has got|comes) {said} <the> {c}"
      - "(of|between|out of|comparing|take) (<the> |){a} and (<the> |){b}, (which|who|which one) (is|sits|stays|has drifted|would be) {said} <the> {c}"
      - "(who|what|<tell> which) (is|sits|lives) {said} <the> {c}(,|:) (<the> |){a} or (<the> |){b}"
  - category: comparison
    weight: 2.5
    canonical:
      - "Which of these objects ({a}, {b}, {c}, {d}) is the closest to the {e}?"
      - "Measuring from the closest point of each object, which of these objects ({a}, {b}, {c}, {d}) is the closest to the {e}?"
    options: ["{a}", "{b}", "{c}", "{d}"]
  - category: comparison
    weight: 1.5
    slots: *ranges
    canonical: ["What is {most} {to} the {a}?"]
    paraphrases:
      - "<thing> (sits|stands|lies|stays|ended up|has landed|lives|happens to be|finds itself) {top} <the> {a}"
      - "(of|out of|among) (everything|all the stuff|all things) <here>, (what's|which is|what sits) {top} <the> {a}"
      - "(name|pick|<give>) (the|whatever) (thing|item|object) (that's |){top} <the> {a}"
      - "(item|object|thing) {top} (<the> |){a}"
  - category: comparison
    weight: 1.5
    slots: &scales
      - {more: taller, most: tallest, said: (taller|higher|more tall|loftier), dim: height}
      - {more: taller, most: tallest, said: (taller|more high), dim: height}
      - {more: bigger, most: biggest, said: (bigger|larger|more big|bulkier|more large), dim: size}
      - {more: smaller, most: smallest, said: (smaller|more small|tinier|more compact), dim: smallness}
      - {more: longer, most: longest, said: (longer|more long), dim: length}
      - {more: wider, most: widest, said: (wider|broader|more wide), dim: width}
    canonical: ["Which is {more}, the {a} or the {b}?"]
    options: ["{a}", "{b}"]
    paraphrases:
      - "(<the> |){a} (or|vs|versus|against) (<the> |){b}(,|:) (|which is |who's |which one's |what comes out |name the ){said}(| one)"
      - "(side by side|head to head|all told|if you had to pick|), (who|which one|what) (is|comes out|would be) {said}(,|:) (<the> |){a} or (<the> |){b}"
      - "(who|which) (wins|comes first|takes it) (on|for|in) {dim}, (<the> |){a} or (<the> |){b}"
      - "(of|between) <the> {a} and <the> {b}, (pick|name|which is) the {said}(| one)"
  - category: comparison
    weight: 0.6
    slots: *scales
    canonical: ["What is the {most} thing?"]
    paraphrases:
      - "<thing> (beats|tops|outdoes|wins against) (everything|all the rest|everything else) (for|in|on) {dim} <here>"
      - "<thing> (is|stands|comes out) {said} than (all the rest|everything else|anything else|all) <here>"
      - "(name|<give>|crown) the {most} (item|object|thing of all) <here>"
  - category: verification
    weight: 0.8
    slots: *scales
    canonical: ["Is the {a} {more} than the {b}?"]
    paraphrases:
      - "does <the> {a} (beat|top|outdo|exceed|surpass) <the> {b} (in|for|on) {dim}"
      - "(for|in terms of|as to) {dim}, does <the> {a} (beat|outdo|exceed) <the> {b}"
      - "(would you say|is it true|am I right that|I reckon) <the> {a} is {said} than <the> {b}(|, right|, yes or no)"
      - "<the> {a} (it is|is|stands) {said} (than|that|as) <the> {b}(|, no|, correct)"
  - category: comparison
    weight: 0.5
    slots: [{more: taller, dim: height}, {more: longer, dim: length}, {more: wider, dim: width}]
    canonical: ["How much {more} is the {a} than the {b}?"]
    paraphrases:
      - "by (how much|what margin) (does <the> {a} (beat|exceed|top) <the> {b} in {dim}|is <the> {a} {more} than <the> {b})"
      - "how much (extra |more |){dim} (does <the> {a} have|has <the> {a} got) (over|compared to|against) <the> {b}"
  - category: comparison
    weight: 0.6
    canonical: ["Are there more {as} than {bs}?"]
    paraphrases:
      - "do (the |our |){as} (outnumber|beat in number|exceed) (the |){bs} <here>"
      - "(have we got|do we own|is it true we have|it has|I bet there are|got|)( a greater number of| more) {as} than (we have |there are |){bs} <here>"
  - category: comparison
    weight: 0.5
    canonical: ["What will be the first-time appearance order of the following categories in the video: {a}, {b}, {c}, {d}?"]
    options: ["{a}, {b}, {c}, {d}", "{b}, {d}, {a}, {c}", "{c}, {a}, {d}, {b}", "{d}, {c}, {b}, {a}"]
  - category: relationship
    weight: 1.5
    canonical: ["Is the {a} on my left or right?"]
    options: [left, right]
    paraphrases:
      - "(<the> |){a}(,|:) (left or right|to the left or to the right|right or left|left side or right side|on the left hand or the right)(| of (me|you|here))"
      - "(do|should|would|must) (I|you|we) (turn|bear|veer|swing|spin|look|pivot|take a|make a) left or right (for|to (see|face|find|get to)) <the> {a}"
      - "(to|if I want to) (see|face|reach|spot) <the> {a}(,|) (do I|should I|is it a) (turn |swing |glance |)left or (a |)right"
      - "(on |)(which|what) (side|flank|hand) (is|lies|stays|do I have) <the> {a}(,|) left or right"
      - "(does|would) <the> {a} (lie|sit|fall|stay|be) (off |over |)(to|at|on) (my|your|the) left or (my |the |)right"
  - category: relationship
    weight: 3
    slots:
      - {sides: "to the left or the right of the {b}?", choices: "left;right"}
      - {sides: "to my left, right, or back? An object is to my back if I would have to turn at least 135 degrees in order to face it.", choices: "left;right;back"}
      - {sides: "to my front-left, front-right, back-left, or back-right?", choices: "front-left;front-right;back-left;back-right"}
      - {sides: "to my front-left, front-right, back-left, or back-right? The directions refer to the quadrants of a Cartesian plane (if I am standing at the origin and facing along the positive y-axis).", choices: "front-left;front-right;back-left;back-right"}
    canonical: ["If I am standing by the {a} and facing the {b}, is the {c} {sides}"]
    options: ["{choices}"]
  - category: relationship
    weight: 0.8
    canonical: ["Standing by the {a} and facing the {b}, is the {c} left or right?"]
    paraphrases:
      - "(imagine|suppose|say|pretend|picture) (I'm|you're|I stand|me|yourself) (at|by|beside|parked at) <the> {a}(,| and) (looking at|gazing at|turned toward|eyes on|pointed at) <the> {b}(.|,) (is|would|does) <the> {c} (be |fall |lie |)(on the |to the |)left or (the |)right"
      - "(from|at) <the> {a}, (looking toward|with my nose to|aimed at) <the> {b}(,|:) (which side is |)(<the> |){c}(,|) left or right"
  - category: relationship
    weight: 0.7
    canonical: ["Which direction is the {a}?"]
    paraphrases:
      - "(point|aim|orient|steer) me (at|to|toward) <the> {a}(,|:) (which|what) (way|direction)"
      - "(<give> the (direction|bearing|heading) (of|to|for)|in what direction (lies|stays|would I find)|which side of (me|you) has) <the> {a}"
      - "(<the> |){a}(,|:) (what|which) (direction|side|bearing)"
  - category: relationship
    weight: 0.4
    canonical: ["What o'clock is the {a}?"]
    paraphrases:
      - "(<give> the clock (position|direction|bearing) of|on a clock face, where is|at which hour of the dial lies) <the> {a}"
      - "<the> {a} (is|sits|lies) at (what|which|how many) o'clock"
  - category: verification
    weight: 0.7
    slots: &sides
      - {side: behind me, said: (behind me|at my back|to my rear|back behind me|astern)}
      - {side: in front of me, said: (in front of me|up ahead|dead ahead|before me|straight ahead)}
      - {side: on my left, said: (on my left|off to the left|at my left hand|over to my left)}
      - {side: on my right, said: (on my right|off to the right|at my right hand|over to my right)}
    canonical: ["Is the {a} {side}?"]
    paraphrases:
      - "(would|might|could) <the> {a} (be|happen to be|lie) (somewhere |){said}"
      - "(I think|I assume|am I right that|I have a feeling) <the> {a} is {said}(|, is it|, correct)"
  - category: localization
    weight: 0.6
    slots: *sides
    canonical: ["What is {side}?"]
    paraphrases: ["<thing> (lurks|have I got|have we got|stays|is lurking|would I find|do you make out) {said}"]
  - category: localization
    weight: 2.5
    canonical: ["Where is the {a}?"]
    paraphrases:
      - "where (the heck|the hell|in the world|exactly|oh where|ever|) (did (I|we|they|<someone>) (put|leave|stash|stick|drop|park|chuck|hide)|do we keep|would I find|might I locate|can one find|is hiding|is situated|it is|stays|finds itself) <the> {a}"
      - "where (has|did|does) <the> {a} (gone|go|got to|end up|wander off to|disappear to|live|hang out|hide|sit)"
      - "<tell> where <the> {a} (is|went|lives|is hiding|ended up|might be|has gone|is kept)"
      - "<give> (the (location|position|whereabouts|spot|place|coordinates) of <the> {a}|<the> {a}'s (location|position|whereabouts))"
      - "(<the> |){a}(,|:|) (where|whereabouts|location|position|is where|it's where|pos|where is it|where at|sits where)"
      - "(I've (lost|misplaced|mislaid)|I'm (looking|hunting|searching) for|I search|I can't (locate|spot|find)|I've looked everywhere for) <the> {a}(|, where is it|, any ideas|, where could it be)"
      - "(pinpoint|track down|help me locate|in which place is) <the> {a}"
  - category: localization
    weight: 0.4
    canonical: ["Which room is the {a} in?"]
    paraphrases: ["(what|which) room (holds|has|houses|did we put|would I search for|is home to) <the> {a}", "<the> {a} (lives|stays|is kept) in (what|which) room"]
  - category: attribute
    weight: 2
    canonical: ["What colour is the {a}?", "What is the color of the {a}?"]
    paraphrases:
      - "<give> (the (colour|color|shade|hue) of <the> {a}|<the> {a}'s (colour|color|shade|hue))"
      - "(what|which|of which|in what) (colour|color|shade|hue) (has|it is|would you say is|did we pick for|do you see on|did they make|have we got for) <the> {a}"
      - "<the> {a}(,|) (is|it is|comes in|has|is painted|is of|he has) (what|which) (colour|color|shade)"
      - "<tell> (what|which) (colour|color|shade) <the> {a} (is|has|comes in)"
      - "(<the> |){a}(,|:|) (colour|color|shade|colourwise|in terms of colour)"
      - "(describe|name|identify) (the (colour|color) of <the> {a}|<the> {a}'s (colour|color))"
      - "(as for|regarding|speaking of) (colour|color), (what about|how is|what have we got with) <the> {a}"
  - category: localization
    weight: 2.2
    slots: &places
      - {rel: "on", said: (on|on top of|atop|upon|all over), verb: (covering|occupying|crowding|littering|weighing down|topping)}
      - {rel: "on", said: (on|on top of), verb: (piled on|taking up space on|decorating)}
      - {rel: next to, said: (next to|beside|alongside|right by|adjacent to|at the side of), verb: (neighbouring|adjoining|bordering|keeping company with|rubbing shoulders with)}
      - {rel: under, said: (under|underneath|beneath|below), verb: (hiding under|lurking beneath)}
    canonical: ["What is {rel} the {a}?"]
    paraphrases:
      - "<thing> (sits|lives|lies|stays|has been (left|put|dumped)|did (I|we|someone) (leave|put)|have we got|ended up|do we keep|would I find) {said} <the> {a}"
      - "(what's|what is|what's all that) {verb} <the> {a}"
      - "(list|name|itemise|run through|<give>) (the stuff|whatever is|the things|everything|the items) {said} <the> {a}"
      - "what (has|does) <the> {a} (got|have) {said} it"
      - "(stuff|things|items|anything) {said} <the> {a}(,|?|:) (what|what is it|name it|list them)"
  - category: localization
    weight: 0.7
    canonical: ["What is the {a} on?"]
    paraphrases:
      - "<thing> (supports|is supporting|carries|is carrying|props up|is propping up|bears|holds) <the> {a}"
      - "<the> {a} (is resting|rests|sits|is balanced|is standing|was put|is parked|stays) (on|upon|on top of) (what|which thing)"
      - "(on|upon) (what|which thing) (rests|sits|stands|did I leave) <the> {a}"
  - category: verification
    slots: *places
    canonical: ["Is the {a} {rel} the {b}?"]
    paraphrases:
      - "did (I|we|someone|<someone>) (leave|put|dump|set) <the> {a} {said} <the> {b}(| or what| or am I wrong| by any chance)"
      - "(would|might|could) <the> {a} (be|happen to be|be sitting) {said} <the> {b}"
      - "(confirm|verify|I think|is it true that|<tell> whether) <the> {a} (is|sits|is still) {said} <the> {b}"
  - category: localization
    weight: 0.3
    canonical: ["What is between the {a} and the {b}?"]
    paraphrases: ["<thing> (is sandwiched|is wedged|is squeezed|stays|have we got) (between|in between) <the> {a} and <the> {b}"]
  - category: verification
    weight: 0.3
    canonical: ["Can I see the {a}?"]
    paraphrases: ["(have (I|you) got|is there) (a clear view of|eyes on|a line of sight to) <the> {a}", "is <the> {a} (within view|in plain sight|in your sights)"]
  - category: attribute
    weight: 0.4
    canonical: ["When did you last see the {a}?"]
    paraphrases: ["(when was|<give>) (your|the) (last|latest|most recent) (sighting|glimpse) of <the> {a}", "how long since you (laid eyes on|spotted|clocked) <the> {a}"]
  - category: attribute
    weight: 0.3
    canonical: ["What has moved?"]
    paraphrases: ["<thing> (got|has been|was) (shifted|rearranged|relocated|displaced|shuffled around) <here>", "<give> the things that (changed places|got shifted)"]
  - category: navigation
    weight: 0.4
    canonical: ["Which way should I go to reach the {a}?"]
    paraphrases: ["(what's the (route|way)|which way do I set off|<give> directions) (to|for) <the> {a}"]
  - weight: 2.5
    canonical: ["Go to the {a}."]
    paraphrases:
      - "(scoot|roll|trundle|pop|nip|hop|hurry|proceed|wander|run|scurry|cruise|come|get|hustle|advance|relocate|walk|march) (over |along |on over |across |)(to|toward|up to|till) <the> {a}"
      - "(make your way|take yourself|get yourself|bring yourself|move yourself|be off|on your way|away you go|wheel yourself|make a beeline|set course|set off) (over |)(to|for) <the> {a}"
      - "(I want you|I'd like you|you're needed|you are wanted|meet me|wait for me|park yourself|station yourself|present yourself|show up|join me|post yourself) (at|by|beside|over at) <the> {a}"
      - "(next stop|target|goal|waypoint|new destination|nav|goto|heading|next up)(:| is|,|) (<the> |){a}"
      - "(let's|time to|you should|could you|you must|would you mind to|please to|you can) (head|get|go|move|roll|drive) (over |)(to|at|until|towards) <the> {a}"
      - "(to |)(<the> |){a}(,|.|!) (go|go there|move|on the double|get going|off with you|drive there)"
      - "(approach|visit|pay a visit to|pull up at) <the> {a}"

appearance_questions:
  - "(is|does) <the> {a} (look |)(tidy|messy|cluttered|dirty|clean|striped|shiny|patterned|plain|modern|worn|switched on|turned off|lit|made|folded|full|transparent|upholstered|wooden|metal)"
  - "what (is|'s) <the> {a} (made of|made from|covered in|showing|decorated with)"
  - "(what|which) (material|pattern|style|texture|finish|design|shape) (is|has) <the> {a}"
  - "what (is written|does it say|is printed|is drawn|is shown|image is) on <the> {a}"
  - "does <the> {a} have (a pattern|stripes|a logo|writing on it|a glossy finish)"
  - "(is|'s) <the> {a} (on or off|wood or metal|tidy or messy|plain or patterned|made of (wood|glass|leather|plastic))"

captions:
  - "(caption|write a caption for|give me a caption for|write a line about|sum up the look of|paint me a word portrait of|put into words) <the> {a}"
  - "(describe the (look|appearance) of|tell me about the (look|appearance) of|how would you describe) <the> {a}"
  - "(how does <the> {a} (look|appear)|what's <the> {a} like to look at|<the> {a}, caption it)"

refusals:
  - "(how many|count the|which|where are the|tally the) {as} (are|that are|look|were|got|seem) <unverifiable_adjective>"
  - "how many (of (the|our) |){as} (do (we|I) need|should (I|we) (buy|get|keep)|would fit|can I (borrow|take|afford)|were (sold|delivered|here last year)|does <someone> (own|want)|have been (washed|paid for)|(need|want) (repair|replacing|cleaning)|are (gifts|heirlooms|replicas|rentals))"
  - "how (many|much) (calories|people|days|hours|litres|grams|watts|screws|eggs|sugar|money|power|water) (does|do|will|can) (a|<the>) {a} (take|hold|need|use|have|seat)"
  - "(is|was|are) <the> {a} (still |really |)(expensive|cheap|stolen|borrowed|heavy|noisy|faulty|rented|fake|hot|charged|locked|safe|fragile|reserved|working|comfy|insured|waterproof|adjustable|booked|sturdy|for sale|mine|connected|paid for|any good|running|soundproof|fireproof|online|level|alive|tasty)"
  - "which {a} is (the most |more |)<unverifiable_adjective>"
  - "which is (more <unverifiable_adjective>|older|newer|heavier|cheaper|better|nicer|louder|warmer|safer|pricier), <the> {a} or <the> {b}"
  - "how (old|heavy|hot|warm|loud|bright|expensive|fast|strong|good|safe|clean|full|soft|new|reliable|chilly) is <the> {a}"
  - "(what's|what is|<give>) (the (price|weight|age|brand|model|value|temperature|voltage|warranty|owner|serial number|capacity|wattage|rating|history|purpose|speed|charge) of <the> {a}|<the> {a}'s (price|weight|age|brand|temperature|password|owner|power level|status|volume setting))"
  - "(what|which) (brand|make|model|year|price|voltage|version|quality) (is|are) <the> ({a}|{as})"
  - "(who|when|why|how) (did (I|we|you|<someone>) (buy|clean|fix|choose|install|order|break|paint)|should (I|we) (clean|replace|service|sell|use|feed)|do I (use|clean|fix|reset|assemble)) <the> {a}"
  - "(who (owns|uses|made|moved|sits at|left|bought)|whose is|why is there) <the> {a}"
  - "whose {a} is (this|that|near <the> {b}|on <the> {b})"
  - "where (did (I|we|<someone>) (buy|get|order|purchase)|can I (buy|sell|rent|recycle|repair)|should (I|we) (put|place|hang|move|install)|would you put) (a|<the>) {a}"
  - "where (was|will) <the> {a} (made|built|be tomorrow|last year|before the move|go after the refit)"
  - "(what|which) (colour|color) (should|would|could|will|shall) (I|we) (paint|choose for|dye|pick for|match with) <the> {a}"
  - "(what (colour|color)|how (tall|big|wide|long|far)) (was|would|will) <the> {a} (be |)(originally|last year|when new|before (the repair|we changed it)|if (we cut it|it grew|I folded it|it tipped)|next summer|once assembled|in the shop|after washing)"
  - "how far (would|will|should|must) <the> {a} be from <the> {b}(| <condition>| to be safe| by law)"
  - "how long (does|will|should|did|can) <the> {a} (last|take|run|cook|charge|stay on|keep)"
  - "how long (should|do|must) I (boil|bake|wait for|charge|heat|soak) (an egg|rice|the pasta|<the> {a})"
  - "how (tall|big|old) is (<someone>|the (owner|maker|user) of <the> {a}|whoever (uses|owns) <the> {a}|Mount Everest|the moon|France)"
  - "(go|head|drive|roll|get) to <the> {a}(,|) (and|then|and then) <chore>"
  - "(go|head|drive|roll|get) to <the> {a}(,|) (but |)<condition>"
  - "<condition>, (go|head|drive) to <the> {a}"
  - "(don't|do not|never|no need to|you mustn't|on no account|I forbid you to) (go|drive|head|move) (to|near) <the> {a}"
  - "(stay|keep|get|back|move|steer) (away|clear|well away) (from|of) <the> {a}"
  - "(avoid|leave|clean|fetch|bring me|pick up|open|close|move|push|fix|sell|wash|switch on|turn off|throw away|order|paint|empty|hand me|grab|unplug|lift|follow|guard|forget|delete|rename) <the> {a}"
  - "(put|move|carry|take|drag) <the> {a} (to|on|next to|under) <the> {b}"
  - "(will|would|does|can) <the> {a} (fit (in|through|under)|match|go with|hold|suit|work with) <the> {b}"
  - "(when|how often) (does|will|should) <the> {a} (need (cleaning|charging|replacing|a service)|arrive|finish|break)"
  - "(do (I|we) need|should (I|we) (buy|get)|can I have|do you (like|want)|I (love|hate|bought|sold)|thanks for finding) (a|<the>) {a}"
  - "I (just |)(went to|walked to|came from|was at|will go to|am going to) <the> {a}(| yesterday| myself| later)"
  - "(what's|what is) (the (time|date|weather|news|score|capital of Peru|meaning of life|plan|door code|exchange rate)|your (name|battery|job|opinion)|for (dinner|lunch)|on (tonight|my calendar)|a {a} for)"
  - "(tell me a (joke|story)|play some music|set a timer|call <someone>|good (morning|night)|thank you|stop|cancel that|how are you|who are you|sing a song|shut down|never mind|order a pizza|translate this|are you sure|asdf qwer|hello there|blah blah|is it raining|who won the game)"
  - "(when|where|what time) is (lunch|the (party|train|deadline|delivery|appointment|nearest pharmacy)|my (flight|birthday)|<someone> (coming|today))"
