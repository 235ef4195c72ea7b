#include "views/panels/close_up_page.h"

#include "engine/support/text.h"
#include "views/look/theme.h"
#include "views/panels/labels.h"
#include "views/panels/range_picture.h"
#include "views/panels/window_picture.h"

#include <QComboBox>
#include <QPushButton>
#include <QSpinBox>
#include <QVBoxLayout>

#include <numeric>

namespace dg {
namespace {

QLabel* factsLabel(const char* name) {
    QLabel* label = wrappingLabel({});
    label->setObjectName(name);
    label->setTextFormat(Qt::RichText);
    return label;
}

QString factsHtml(std::span<const std::pair<std::string, std::string>> rows, const Theme& theme) {
    QStringList facts;
    for (const auto& [key, value] : rows)
        facts << QString("<span style='color:%1'>%2</span>&nbsp;%3")
                     .arg(theme.faintText.name(), qt(asMarkup(key)).replace(' ', QChar::Nbsp),
                          qt(asMarkup(split(value, '\n').back())).replace(' ', QChar::Nbsp));
    return facts.join(" &nbsp; ");
}

QSpinBox* channelBox(const char* name, const QString& title) {
    auto* box = new QSpinBox;
    box->setObjectName(name);
    box->setAccessibleName(title);
    box->setPrefix(title + " ");
    box->setWrapping(true);
    return box;
}

} // namespace

RangeCloseUp::RangeCloseUp(Document& document)
    : m_document(document), m_title(titleLabel({})), m_facts(factsLabel("rangeFacts")), m_controls(new QWidget),
      m_use(new QPushButton(tr("Use this range"))), m_picture(new RangePicture),
      m_values([this] { showValues(); },
               [this](const Error& error) { m_whyNone = qt(capitalized(error.what())) + "."; }) {
    auto* bits = new QComboBox;
    bits->setObjectName("rangeBits");
    bits->setAccessibleName(tr("Bits to try"));
    bits->addItem(tr("Its own bits"));
    for (const int count : {3, 4, 6, 8, 16}) bits->addItem(tr("%1 bits").arg(count), count);
    m_use->setObjectName("useRange");
    m_use->setToolTip(tr("Puts this range into the recipe, as a cure. The bits stay as they are."));
    auto* controls = new QHBoxLayout(m_controls);
    controls->setContentsMargins({});
    controls->addWidget(bits);
    controls->addWidget(m_use);
    auto* top = new QHBoxLayout;
    top->addWidget(m_title, 1);
    top->addWidget(m_controls);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(2);
    column->addLayout(top);
    column->addWidget(m_picture, 1);
    column->addWidget(m_facts);

    connect(bits, &QComboBox::currentIndexChanged, this, [=, this](int index) {
        m_picture->setBits(index == 0 ? std::nullopt : std::optional(bits->currentData().toInt()));
    });
    connect(m_picture, &RangePicture::tried, this, &RangeCloseUp::showTrial);
    connect(m_use, &QPushButton::clicked, this, [this] {
        const Range range = m_picture->range();
        m_document.setObserver({(*m_values.value())->layer}, fmt::format("range:{:.4g}:{:.4g}", range.min, range.max));
    });
    connect(&document.browser(), &StepBrowser::selectionChanged, this, &RangeCloseUp::follow);
    connect(&document.browser(), &StepBrowser::diagramChanged, this, &RangeCloseUp::follow);
    connect(&document, &Document::closed, this, [this] { m_subject = {}; });
}

void RangeCloseUp::showEvent(QShowEvent*) { follow(); }

/// It runs the samples again, so only while it is looked at.
void RangeCloseUp::follow() {
    if (!isVisible()) return;
    const Node* node = m_document.browser().selectedNode();
    const std::pair subject(m_document.shownSession(), node ? NodeKey::of(*node) : NodeKey());
    if (std::exchange(m_subject, subject) == subject && node && subject.first) return;
    m_whyNone =
        node ? tr("There is no compilation.") : tr("Select a layer in the strip or the graph, to see its values.");
    if (!node || !subject.first) return m_values.clear();
    m_values.compute(tr("Gathering values"),
                     [subject](const Job& job) { return shared(subject.first->layerValues(subject.second, job)); });
}

void RangeCloseUp::showValues() {
    if (m_values.isRunning()) return m_use->setEnabled(false);
    const auto values = m_values.value().value_or(nullptr);
    m_title->setText(
        values ? tr("The range of %1, on %2").arg(qt(printable(values->layer)), qt(counted(values->samples, "sample")))
               : m_whyNone);
    m_controls->setVisible(values != nullptr);
    findChild<QComboBox*>()->setCurrentIndex(0);
    m_picture->setValues(values);
}

void RangeCloseUp::showTrial() {
    const auto& trial = m_picture->trial();
    m_facts->setText(trial ? factsHtml(trial->facts().rows, Theme(palette())) : "");
    m_use->setEnabled(trial && m_values.value() && m_picture->range() != (*m_values.value())->chosen);
}

ElementCloseUp::ElementCloseUp(Document& document)
    : m_document(document), m_inputChannel(channelBox("inputChannel", tr("Input channel"))),
      m_resultChannel(channelBox("resultChannel", tr("Result channel"))), m_picture(new WindowPicture),
      m_working(factsLabel("elementWorking")) {
    auto* top = new QHBoxLayout;
    top->addWidget(titleLabel(tr("One element")), 1);
    top->addWidget(m_inputChannel);
    top->addWidget(m_resultChannel);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(2);
    column->addLayout(top);
    column->addWidget(m_picture, 1);
    column->addWidget(m_working);
    hide();

    connect(m_picture, &WindowPicture::positionChosen, this, &ElementCloseUp::moveTo);
    connect(m_inputChannel, &QSpinBox::valueChanged, this,
            [this](int channel) { m_picture->setWindow(m_window, channel); });
    connect(m_resultChannel, &QSpinBox::valueChanged, this, [this](int channel) {
        Ints position = m_window->position;
        position.back() = channel;
        moveTo(position);
    });
    connect(&document.browser(), &StepBrowser::valuesChanged, this, &ElementCloseUp::follow);
    connect(&document.browser(), &StepBrowser::selectionChanged, this, &ElementCloseUp::follow);
}

void ElementCloseUp::moveTo(const Ints& position) {
    const Ints strides = contiguousStrides(m_window->result.shape());
    m_document.browser().workElement(std::inner_product(position.begin(), position.end(), strides.begin(), int64_t{0}));
}

void ElementCloseUp::follow() {
    const auto& worked = m_document.browser().workedElement();
    const bool keepsChannel = m_window != nullptr;
    m_window = worked ? worked->window : nullptr;
    setVisible(m_window != nullptr);
    if (!m_window) return m_picture->setWindow(nullptr, 0);

    const QSignalBlocker quietInput(m_inputChannel), quietResult(m_resultChannel);
    m_inputChannel->setRange(static_cast<int>(m_window->taps.begin()->first),
                             static_cast<int>(m_window->taps.rbegin()->first));
    if (!keepsChannel) m_inputChannel->setValue(static_cast<int>(m_window->strongestChannel()));
    m_resultChannel->setRange(0, static_cast<int>(m_window->result.shape().back() - 1));
    m_resultChannel->setValue(static_cast<int>(m_window->position.back()));
    m_picture->setWindow(m_window, m_inputChannel->value());

    // The picture stands for the rows before the sum.
    const auto& rows = worked->working.rows;
    const auto sum = std::ranges::find_if(rows, [](const auto& row) { return row.first.starts_with("sum"); });
    m_working->setText(tr("Over all input channels: ") + factsHtml({sum, rows.end()}, Theme(palette())));
}

CloseUpPage::CloseUpPage(Document& document) {
    setFrameShape(QFrame::NoFrame);
    setWidgetResizable(true);
    auto* page = new QWidget;
    auto* column = new QVBoxLayout(page);
    column->setContentsMargins(8, 4, 8, 4);
    column->setSpacing(10);
    column->addWidget(new ElementCloseUp(document), 1);
    column->addWidget(new RangeCloseUp(document), 1);
    setWidget(page);
}

} // namespace dg
