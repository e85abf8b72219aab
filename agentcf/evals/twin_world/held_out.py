"""The wordings and themes that results are reported on. Reading them while working on the compiler spoils them."""

from agentcf.evals.twin_world.english import Phrasebook, Theme, Wording

WORDINGS = (
    Wording(
        name="exercise",
        numbers="decimal",
        prior="With probability {p}, {event:present}.",
        independent="They are independent of one another.",
        rule="{effect:present} if {causes:, or if }, and not otherwise.",
        route="With probability {p}, the fact that {cause:present} is sufficient to cause {effect:to}.",
        no_other_route="The causes operate independently, and there is no other cause.",
        only_causes="Apart from chance, only {causes} can have a direct effect on whether {effect:present}.",
        rate="Given that {given:present}, the probability is {p} that {event:present}.",
        unconfounded="Whether {cause:present} is randomised, and it has an effect on whether {effect:present}.",
        confounded=(
            "Whether {cause:present} has an effect on whether {effect:present}, and they share an unobserved cause."
        ),
        experiment="If it is imposed from outside that {action:present}, the probability is {p} that {event:present}.",
        nothing_else="The mechanism is unknown.",
        seeing="It is observed that {evidence:present}. What is the probability that {event:present}?",
        doing="An experimenter forces {action:to}. What is the probability that {event:will}?",
        observed="In fact, {evidence:past}.",
        imagining="Now suppose that {action:had}{held}. What is the probability that {event:would_have}?",
        yes_or_no="Now suppose that {action:had}. {event:would_first}?",
        held=", without this altering whether {event:past}",
    ),
    Wording(
        name="briefing",
        numbers="percent",
        prior="{event:present} {p} of the time.",
        independent="Each happens independently of the rest.",
        rule="{effect:present} when {causes:, or when }, but at no other time.",
        route="If {cause:present}, then {p} of the time this by itself causes {effect:to}.",
        no_other_route="No cause interferes with another's independent chance, and nothing else has this effect.",
        only_causes="Only {causes} can directly change whether {effect:present}.",
        rate="{event:present} {p} of the time when {given:present}.",
        unconfounded="Whether {cause:present} can change whether {effect:present}; no third factor influences both.",
        confounded=(
            "Whether {cause:present} can change whether {effect:present}; an unrecorded third factor influences both."
        ),
        experiment="A controlled trial shows that {event:present} {p} of the time when we arrange for {action:to}.",
        nothing_else="These are the only figures available.",
        seeing="What is the chance that {event:present} when we find that {evidence:present}?",
        doing="If we deliberately arrange for {action:to}, what is the chance that {event:present}?",
        observed="The records for one occasion show that {evidence:past}.",
        imagining="What is the chance that {event:would_have}, {action:had_first}{held}?",
        yes_or_no="On that occasion, {event:would_first} if {action:had}?",
        held=", leaving unchanged whether {event:past}",
    ),
    Wording(
        name="conversation",
        numbers="percent",
        prior="There's {a} {p} chance that {event:present}.",
        independent="Those chances are all independent.",
        rule="As long as {causes:, or as long as }, {effect:present}. Failing that, {no_effect:present}.",
        route="Once {cause:present}, there's {a} {p} chance that this will cause {effect:to}.",
        no_other_route="Each gets its own independent try, and nothing else can do it.",
        only_causes="Luck aside, whether {effect:present} is down to {causes}.",
        rate="If {given:present}, there's {a} {p} chance that {event:present}.",
        unconfounded=(
            "A random draw settles whether {cause:present}, and that plays a part in whether {effect:present}."
        ),
        confounded=(
            "Whether {cause:present} plays a part in whether {effect:present}, "
            "though some unknown thing is behind both as well."
        ),
        experiment="If you take control and force {action:to}, there's {a} {p} chance that {event:present}.",
        nothing_else="Nobody knows any more than that.",
        seeing="You learn that {evidence:present}. What are the chances that {event:present}?",
        doing="What are the chances that {event:would} if you took control and forced {action:to}?",
        observed="As it turned out, {evidence:past}.",
        imagining="What if {action:had}{held}? What are the chances that {event:would_have}?",
        yes_or_no="What if {action:had}? {event:would_first}?",
        held=", without it affecting whether {event:past}",
    ),
    Wording(
        name="notebook",
        numbers="frequency",
        prior="On average, {p}, {event:present}.",
        independent="These are statistically independent.",
        rule="For {effect:to}, it is necessary and sufficient that {causes:, or that }.",
        route="Where {cause:present}, this succeeds in causing {effect:to} {p}.",
        no_other_route="Successes are independent, and no other cause exists.",
        only_causes="Whether {effect:present} is influenced by {causes}, and otherwise only by chance.",
        rate="Where {given:present}, {event:present} {p}.",
        unconfounded="Whether {effect:present} is influenced by whether {cause:present}, which is assigned at random.",
        confounded=(
            "Whether {effect:present} is influenced by whether {cause:present}, "
            "and both are influenced by something that is never measured."
        ),
        experiment="Where we set things by hand so that {action:present}, {event:present} {p}.",
        nothing_else="How this works is not known.",
        seeing="Having seen that {evidence:present}, what probability should we give that {event:present}?",
        doing="We now set things by hand so that {action:present}. How probable is it that {event:present}?",
        observed="Last time, {evidence:past}.",
        imagining="How probable is it that {event:would_have}, supposing that {action:had}{held}?",
        yes_or_no="Supposing that {action:had}, {event:would_first}?",
        held=", with no effect on whether {event:past}",
    ),
)

THEMES = (
    Theme(
        z="the fan: stop/stopped/stopped",
        v="the vent: be blocked",
        x="the motor: overheat",
        w="the belt: snap/snapped/snapped",
        b="the spare: be ready",
        y="the factory: be idle",
        opposite="the factory: be productive",
    ),
    Theme(
        z="the library: be upgraded",
        v="the config: change",
        x="the test: fail",
        w="the disk: be full",
        b="the override: be set",
        y="the release: be delayed",
        opposite="the release: be early",
    ),
    Theme(
        z="the doorbell: ring/rang/rung",
        v="the cat: appear",
        x="the dog: bark",
        w="the kettle: whistle",
        b="the nursery: be shut",
        y="the baby: be awake",
        opposite="the baby: be asleep",
    ),
    Theme(
        z="Lena: smoke",
        v="Lena: eat/ate/eaten pickles",
        x="Lena: be dehydrated",
        w="Lena: be stressed",
        b="Lena: take/took/taken aspirin",
        y="Lena: feel/felt/felt sick",
        opposite="Lena: feel/felt/felt great",
    ),
    Theme(
        z="the dam: open",
        v="the snow: melt",
        x="the river: be high",
        w="the drain: be clogged",
        b="the pump: work",
        y="the cellar: be flooded",
        opposite="the cellar: be dry",
    ),
    Theme(
        z="the captain: play",
        v="the ticket: be cheap",
        x="the stadium: be full",
        w="the opponent: be weak",
        b="the goalkeeper: be injured",
        y="the team: win/won/won",
        opposite="the team: lose/lost/lost",
    ),
    Theme(
        z="the chef: be absent",
        v="the timer: break/broke/broken",
        x="the roast: burn",
        w="the waiter: be rude",
        b="the dessert: be free",
        y="the guest: complain",
        opposite="the guest: leave/left/left happy",
    ),
    Theme(
        z="the firewall: be off",
        v="the clerk: click the link",
        x="the laptop: be infected",
        w="the password: leak",
        b="the archive: be encrypted",
        y="the data: be exposed",
        opposite="the data: be safe",
    ),
)

HELD_OUT = Phrasebook(WORDINGS, THEMES)
