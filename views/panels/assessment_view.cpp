#include "views/panels/assessment_view.h"

#include "engine/report/time_tables.h"
#include "engine/support/text.h"
#include "engine/tune/auto_cure.h"
#include "views/canvas/theme.h"

#include <QHBoxLayout>
#include <QPainter>
#include <QTextDocument>
#include <QToolButton>

namespace dg {
namespace {

/// A filled dot for an answer, and a ring while there is none.
QIcon dotFor(const Answer& answer, const Theme& theme) {
    QPixmap dot(48, 48);
    dot.fill(Qt::transparent);
    QPainter painter(&dot);
    painter.setRenderHint(QPainter::Antialiasing);
    const QColor colour = answer.isYes() ? theme.added : (answer.isNo() ? theme.danger : theme.faintText);
    painter.setPen(QPen(colour, 5));
    if (answer.status != Answer::Status::Unknown) painter.setBrush(colour);
    painter.drawEllipse(QPoint(24, 24), 14, 14);
    return dot;
}

} // namespace

AssessmentView::AssessmentView(Document& document) : m_document(document) {
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    row->setSpacing(0);
    m_right = addButton("right");
    m_cure = addButton("cureModel");
    m_cure->setAutoRaise(false);
    m_cure->setText(tr("Cure"));
    m_cure->setToolTip(tr("Tries the cures of the whole model, and keeps those that help."));
    connect(m_cure, &QToolButton::clicked, &document, &Document::cureModel);
    m_fast = addButton("fast");
    m_fits = addButton("fits");
    m_shrink = addButton("optimiseForSize");
    m_shrink->setAutoRaise(false);
    connect(m_shrink, &QToolButton::clicked, this, &AssessmentView::optimiseForSize);
    connect(m_right, &QToolButton::clicked, this, &AssessmentView::showRightness);
    connect(m_fast, &QToolButton::clicked, this, &AssessmentView::timeWanted);
    connect(m_fits, &QToolButton::clicked, this, &AssessmentView::memoryWanted);
    connect(&document, &Document::assessmentChanged, this, &AssessmentView::refresh);
    refresh();
}

QToolButton* AssessmentView::addButton(const char* name) {
    auto* button = new QToolButton;
    button->setObjectName(name);
    button->setAutoRaise(true);
    button->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    layout()->addWidget(button);
    return button;
}

void AssessmentView::refresh() {
    const std::optional<Assessment> assessment = m_document.assessment();
    for (QToolButton* button : {m_right, m_fast, m_fits}) button->setVisible(assessment.has_value());
    m_cure->setVisible(assessment && assessment->right.isNo() && isCurable(*m_document.compilation()));
    const std::optional<FitOffer> offer = m_document.costs().fitOffer();
    m_shrink->setVisible(assessment && offer && offer->fits);
    if (!assessment) return;
    if (offer) {
        m_shrink->setText(tr("Optimise for size, %1").arg(qt(offer->price())));
        m_shrink->setToolTip(qt(offer->sentence()));
    }
    const auto present = [&](QToolButton* button, const QString& question, const Answer& answer) {
        const bool isPending = button == m_right && m_document.isChecking();
        button->setText(question.arg(isPending ? tr("checking…") : answer.word()));
        button->setIcon(dotFor(answer, Theme(palette())));
        button->setToolTip(Qt::convertFromPlainText(qt(printable(answer.message)), Qt::WhiteSpaceNormal));
    };
    Answer right = assessment->right;
    if (m_document.compilation()->cureChoice) right.message += " Cure: " + assessment->cure;
    present(m_right, m_document.compilation()->cures.empty() ? tr("Right: %1") : tr("Right, cured: %1"), right);
    present(m_fast, tr("Fast: %1"), assessment->fast);
    if (const Result<Profile>& profile = m_document.costs().profile(); profile && !timeLabel(*profile).empty())
        m_fast->setText(m_fast->text() + ", " + qt(timeLabel(*profile)));
    present(m_fits, tr("Fits: %1"), assessment->fits);
}

void AssessmentView::optimiseForSize() {
    const FitOffer offer = m_document.costs().fitOffer().value();
    Recipe recipe = m_document.recipe();
    for (const auto& [key, value] : offer.options) recipe.options[key] = value;
    m_document.setRecipe(recipe, tr("Optimise for Size"));
    m_document.announce(Message::Kind::Note, qt(offer.sentence()));
}

void AssessmentView::showRightness() {
    const Answer right = m_document.assessment()->right;
    m_document.announce(Message::Kind::Note, qt(printable(right.message)));
    if (!right.node.empty()) m_document.browser().select({right.node, right.origin});
    if (m_document.runs().accuracy()) emit m_document.runs().accuracyWanted();
    else m_document.runs().simulate({});
}

} // namespace dg
