#include "views/panels/answer_cards.h"

#include "engine/support/text.h"
#include "engine/tune/auto_cure.h"
#include "views/look/style.h"
#include "views/look/symbols.h"
#include "views/look/theme.h"
#include "views/panels/panel_dock.h"

#include <QHBoxLayout>
#include <QInputDialog>
#include <QPainter>
#include <QTextDocument>

namespace dg {
namespace {

constexpr double kFigureScale = 1.55, kDetailScale = 0.93;

} // namespace

AnswerCard::AnswerCard(const char* name, QString question)
    : m_question(std::move(question)), m_button(new QToolButton) {
    setObjectName(name);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    setCursor(Qt::PointingHandCursor);
    setAttribute(Qt::WA_Hover);
    m_button->setObjectName(QString(name) + "Offer");
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(10, 10, 10, 10);
    layout->addWidget(m_button, 0, Qt::AlignRight | Qt::AlignTop);
    // A copy, since running it may present another offer.
    connect(m_button, &QToolButton::clicked, this, [this] { std::function(m_offer.run)(); });
}

void AnswerCard::present(const Answer& answer, const CardText& text, Offer offer) {
    std::tie(m_answer, m_text, m_offer) = std::tuple(answer, text, std::move(offer));
    setText(QString("%1 %2, %3").arg(m_question, answer.word(), qt(text.figure)));
    setAccessibleDescription(qt(printable(answer.message)));
    setToolTip(Qt::convertFromPlainText(accessibleDescription(), Qt::WhiteSpaceNormal));
    m_button->setVisible(!m_offer.text.isEmpty());
    m_button->setText(m_offer.text);
    m_button->setToolTip(Qt::convertFromPlainText(m_offer.help, Qt::WhiteSpaceNormal));
    setPrimary(*m_button, answer.isNo());
    update();
}

QSize AnswerCard::sizeHint() const {
    return {300, qRound(fontMetrics().height() * (1 + kFigureScale + kDetailScale)) + 14};
}

void AnswerCard::paintEvent(QPaintEvent*) {
    paintSheet(*this, underMouse() || (hasFocus() && window()->testAttribute(Qt::WA_KeyboardFocusChange)));
    const Theme theme(palette());
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    const QRectF disc(12, height() / 2.0 - 14, 28, 28);
    const bool isKnown = m_answer.isYes() || m_answer.isNo();
    painter.setPen(Qt::NoPen);
    painter.setBrush(isKnown ? (m_answer.isYes() ? theme.added : theme.danger) : theme.outline);
    painter.drawEllipse(disc);
    paintSymbol(painter, m_answer.isNo() ? "close" : m_answer.word(), disc.adjusted(3, 3, -3, -3),
                isKnown ? theme.card : theme.text);

    int top = 7;
    const auto write = [&](const QString& text, const QFont& font, const QColor& colour, int right) {
        const QFontMetrics metrics(font);
        const QRect line(50, top, right - 56, metrics.height());
        painter.setFont(font);
        painter.setPen(colour);
        painter.drawText(line, Qt::AlignVCenter, metrics.elidedText(text, Qt::ElideRight, line.width()));
        top += line.height();
    };
    const int beside = m_button->isVisible() ? m_button->x() : width();
    write(m_question, font(), theme.faintText, beside);
    write(qt(m_text.figure), weighted(font(), QFont::DemiBold, kFigureScale), theme.text, beside);
    write(qt(m_text.detail), weighted(font(), QFont::Normal, kDetailScale), theme.faintText, width());
}

AnswerCards::AnswerCards(Document& document)
    : m_document(document), m_right(new AnswerCard("right", tr("Is it right?"))),
      m_fast(new AnswerCard("fast", tr("Is it fast enough?"))), m_fits(new AnswerCard("fits", tr("Does it fit?"))) {
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    row->setSpacing(8);
    for (AnswerCard* card : {m_right, m_fast, m_fits}) row->addWidget(card, 1);
    connect(m_right, &QToolButton::clicked, this, &AnswerCards::showRightness);
    connect(m_fast, &QToolButton::clicked, this, &AnswerCards::timeWanted);
    connect(m_fits, &QToolButton::clicked, this, &AnswerCards::memoryWanted);
    for (const auto changed : {&Document::assessmentChanged, &Document::offersChanged})
        connect(&document, changed, this, &AnswerCards::refresh);
    connect(&document.runs(), &AccuracyRuns::accuracyChanged, this, &AnswerCards::refresh);
}

void AnswerCards::refresh() {
    std::optional<Assessment> assessment = m_document.assessment();
    if (!assessment) {
        for (AnswerCard* card : {m_right, m_fast, m_fits})
            card->present({}, {"Not known", "the model has not been compiled"}, {});
        return;
    }
    const Compilation& compilation = *m_document.compilation();
    const auto& accuracy = m_document.runs().accuracy();
    if (compilation.cureChoice) assessment->right.message += " Cure: " + assessment->cure;
    if (m_document.isChecking()) m_right->present({}, {"Checking…", "the program is run beside the float model"}, {});
    else
        m_right->present(assessment->right, rightCard(assessment->right, compilation, accuracy ? &*accuracy : nullptr),
                         offerForRight(assessment->right));
    m_fast->present(assessment->fast, fastCard(m_document.costs().profile(), compilation.recipe),
                    offerForFast(assessment->fast));
    m_fits->present(assessment->fits, fitsCard(m_document.costs().profile(), compilation.recipe),
                    offerForFits(assessment->fits));
}

AnswerCard::Offer AnswerCards::offerForRight(const Answer& right) {
    if (right.isYes()) return {};
    if (!right.isNo())
        return {tr("Add samples"), tr("Only samples that calibration has not seen can show that the program is right."),
                [this] { emit samplesWanted(); }};
    if (isCurable(*m_document.compilation()))
        return {tr("Cure it"), tr("Tries the cures of the whole model, and keeps those that help."),
                [this] { m_document.cureModel(); }};
    return {tr("Find a cure"), tr("Ranks the layers by the accuracy that they lose, and tries cures on the worst."),
            [this] { m_document.runs().findSensitiveLayers(); }};
}

AnswerCard::Offer AnswerCards::bestRemedy(double (*figure)(const CostFigures&)) {
    AnswerCard::Offer best;
    double largest = 0;
    for (const RemedyOffer& offer : m_document.offers()) {
        if (offer.chosen || !offer.with.cost || !offer.without.cost) continue;
        const double saved = figure(*offer.without.cost) - figure(*offer.with.cost);
        if (saved <= largest) continue;
        largest = saved;
        best = {tr("Apply %1").arg(qt(offer.name)), qt(offer.summary + "\n" + offer.payoffText()),
                [this, name = offer.name] { m_document.setRemedy(name, true); }};
    }
    return best;
}

AnswerCard::Offer AnswerCards::offerForFast(const Answer& fast) {
    const Result<Profile>& profile = m_document.costs().profile();
    if (fast.isYes() || !profile || !profile->hardware) return {};
    if (fast.isNo()) return bestRemedy([](const CostFigures& cost) { return cost.ms.value_or(0); });
    if (m_document.recipe().maxMs > 0)
        return {tr("Add a board's times"), qt(fast.message), [this] { emit timeWanted(); }};
    return {tr("Set a goal"), tr("Say how long one inference may take."), [this, ms = profile->knownMs] {
                askForBudget(tr("One inference may take this many ms:"), ms,
                             [](Recipe& recipe, double value) { recipe.maxMs = value; });
            }};
}

AnswerCard::Offer AnswerCards::offerForFits(const Answer& fits) {
    const Result<Profile>& profile = m_document.costs().profile();
    if (fits.isYes() || !profile) return {};
    if (const auto offer = m_document.costs().fitOffer(); offer && offer->fits)
        return {tr("Optimise for size, %1").arg(qt(offer->price())), qt(offer->sentence()), [this, offer] {
                    Recipe recipe = m_document.recipe();
                    for (const auto& [key, value] : offer->options) recipe.options[key] = value;
                    m_document.setRecipe(recipe, tr("Optimise for Size"));
                    m_document.announce(Message::Kind::Note, qt(offer->sentence()));
                }};
    if (fits.isNo()) return bestRemedy([](const CostFigures& cost) { return static_cast<double>(cost.sramBytes); });
    if (m_document.recipe().memoryBudget > 0)
        return {tr("Why not known?"), qt(fits.message),
                [this, fits] { m_document.announce(Message::Kind::Note, qt(fits.message)); }};
    return {tr("Set a budget"), tr("Say how much SRAM the model may use."), [this, bytes = profile->sramBytes] {
                askForBudget(tr("The model may use this many kB of SRAM:"), static_cast<double>(bytes) / 1000,
                             [](Recipe& recipe, double value) { recipe.memoryBudget = std::llround(value * 1000); });
            }};
}

void AnswerCards::askForBudget(const QString& question, double suggested, void (*set)(Recipe&, double)) {
    auto* dialog = new QInputDialog(this);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setLabelText(question);
    dialog->setDoubleRange(0.01, 1e7);
    dialog->setDoubleValue(std::ceil(suggested));
    connect(dialog, &QInputDialog::doubleValueSelected, this, [this, set](double value) {
        Recipe recipe = m_document.recipe();
        set(recipe, value);
        m_document.setRecipe(recipe, tr("Set the Budget"));
    });
    dialog->open();
}

void AnswerCards::showRightness() {
    const std::optional<Assessment> assessment = m_document.assessment();
    if (!assessment) return;
    if (!assessment->right.node.empty())
        m_document.browser().select({assessment->right.node, assessment->right.origin});
    if (m_document.runs().accuracy()) emit m_document.runs().accuracyWanted();
    else m_document.runs().simulate({});
}

} // namespace dg
