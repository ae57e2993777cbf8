"""The help topics of each wizard step, keyed by `WizardStep.name`."""

from engine.core.messages import Message, _

HELP_TOPICS_BY_STEP: dict[str, dict[Message, Message]] = {
    "start": {
        _("What you need"): _(
            "A table of past students whose outcome is known, with what was known about them "
            "early on. A few hundred students are enough for a first look. The file needs no "
            "tidying in Excel."
        ),
        _("How it goes"): _(
            "Each step arrives filled in with a suggestion: check it and press Next. Going back "
            "loses nothing, and Undo is in the Edit menu."
        ),
        _("Keeping your work"): _(
            "Save the study from the File menu. It keeps your choices and results, and opens "
            "without the original file. If the program closes unexpectedly, this page offers to "
            "recover your work."
        ),
        _("Keyboard"): _(
            "Tab moves between controls, Ctrl+Page Down and Ctrl+Page Up between steps. Ctrl+C "
            "copies a table for Excel. F1 opens the help for the step on show."
        ),
    },
    "import": {
        _("What to check"): _(
            "Compare the number of rows with what you expect, and see that each column has the "
            "right type. Titles, totals and notes are set aside, and each row is accounted for."
        ),
        _("If something was misread"): _(
            "Choose another sheet, first row or header. Double-click a column to change its type, "
            "its decimal mark, its order or the spellings that mean the same. Your file is never "
            "changed."
        ),
        _("More than one table"): _(
            "Stack tables that have the same columns, such as one for each term. Join a table that "
            "has further columns about the same students. A table with many rows for each "
            "student, such as grades by subject, is summarised instead. Add the table of degrees "
            "too, or graduates cannot be told from leavers."
        ),
    },
    "outcome": {
        _("The event"): _(
            "The event is what you want to foresee, usually leaving. If a column says who left, "
            "mark what each of its values counts as. Students whose outcome is unknown are left "
            "out and counted."
        ),
        _("If no column says who left"): _(
            "Choose a rule that works it out from entries and exits, or from the terms in which "
            "each student was enrolled. Every student is then followed for the same length of time."
        ),
        _("Unfinished cohorts"): _(
            "Recent entrants have not had time to leave or to stay. Counting only those who have "
            "already left would make them all leavers, so such cohorts are left out whole."
        ),
        _("From entry, or from every term"): _(
            "A study of entrants lists only the students who are at the same point today, such as "
            "their second term. A study of every term learns from each student's whole history, "
            "and lists everyone who is enrolled."
        ),
        _("Observed or perception"): _(
            "A stated intention is not the same as leaving. A study of a perception can describe "
            "groups, but is never called dropout risk."
        ),
    },
    "audit": {
        _("Why audit"): _(
            "A model can be no better than its labels. This step sets a naive reading of the "
            "outcome beside the careful one, and lists the rows on which they disagree."
        ),
        _("Deciding"): _(
            "If you know better, select rows, give them a label and say why. Each decision is "
            "recorded and can be undone. Never change a label because a model disagrees with it."
        ),
    },
    "columns": {
        _("Roles"): _(
            "Only predictors reach the models. Other columns can describe the students, serve to "
            "check fairness, or be ignored. Sensitive columns, such as sex or disability, are "
            "predictors only if you choose so."
        ),
        _("Leaks"): _(
            "A column filled in after the student left, such as an exit date, makes a model look "
            "excellent and fail in use. Suspected leaks are left out until you confirm that they "
            "are known beforehand."
        ),
        _("Timing"): _(
            "The checks find most columns that were updated later, but not all. Say when the list "
            "will be used, and answer the questions about the columns that carry the model. Until "
            "you do, it is for groups only."
        ),
    },
    "protocol": {
        _("What a protocol is"): _(
            "It says which models are tried, and which students are kept from them to test them. "
            "Everything that a model learns comes from its training students alone."
        ),
        _("Which to choose"): _(
            "Take the suggested one. With enough terms, it learns from earlier terms and is tested "
            "on later ones, as in real use. The quick one gives a first look. The other three "
            "follow published studies."
        ),
    },
    "run": {
        _("While it runs"): _(
            "The quickest models go first. ROC AUC is 0.5 for a coin toss and 1 for a perfect "
            "ranking, and settles as more tests finish."
        ),
        _("Cancelling"): _(
            "Finished tests are kept. If you run again with the same choices, it goes on from "
            "where it stopped and gives the same results."
        ),
    },
    "results": {
        _("Read the verdict first"): _(
            "A model may be not usable, fit for describing groups only, or fit for choosing whom "
            "to invite. The summary says which, and why."
        ),
        _("Intervals"): _(
            "Every figure comes from students that the model had not seen. Its interval shows how "
            "far it might be from the truth. Of models that cannot be told apart, prefer the "
            "simplest."
        ),
        _("Not causes"): _(
            "A predictor that matters to the model goes together with the event. Changing it need "
            "not change the outcome."
        ),
        _("Copying"): _(
            "Tables and figures on screen show small groups as they are. For anyone outside the "
            "office, use the committee pack, which protects them."
        ),
    },
    "export": {
        _("For the committee"): _(
            "The workbook and the PDF hold the same sections. Their method section records what "
            "was really run, with every decision that you made."
        ),
        _("Small groups"): _(
            "A group smaller than the limit is pooled with others or hidden, in tables, charts and "
            "sentences. Raise the limit if your institution's rules ask for it."
        ),
    },
    "cohort": {
        _("The new file"): _(
            "Its columns are matched to the study's despite their order, capitals and accents. "
            "Match any others by hand. If a column seems to have changed its scale or coding, "
            "there is no list until you settle it."
        ),
        _("Using the list"): _(
            "Invite students to voluntary, supportive contact, and listen to their own account. "
            "Never use a score to restrict enrolment, aid or opportunity. The list is confidential."
        ),
        _("Follow-up"): _(
            "Once the outcomes are known, load them to see whether the model did as it promised, "
            "and whether to continue, retrain or stop."
        ),
    },
}
