#include "views/panels/inspector.h"

#include "engine/report/accuracy_tables.h"
#include "engine/report/reports.h"
#include "engine/support/text.h"
#include "views/look/theme.h"
#include "views/panels/accuracy_charts.h"

#include <QCheckBox>
#include <QMenu>
#include <QPainter>
#include <QPushButton>
#include <QScrollBar>
#include <QTextBrowser>
#include <QVBoxLayout>

namespace dg {
namespace {

constexpr const char *kElementScheme = "element", *kRuleScheme = "rule", *kCloseUpScheme = "close-up";

/// Everything from a model passes through here, so it stays text.
QString escaped(std::string_view text) { return qt(text).toHtmlEscaped().replace('\n', "<br>"); }

QString coloured(const QColor& colour, const QString& html) {
    return QString("<span style='color:%1'>%2</span>").arg(colour.name(), html);
}

QString linkHtml(const char* scheme, const QString& path, const QString& html, const Theme& theme) {
    return QString("<a href='%1:%2' style='color:%3'>%4</a>").arg(scheme, path, theme.selection.name(), html);
}

QString heading(std::string_view title, std::string_view subtitle, const Theme& theme) {
    return QString("<div style='font-size:large; font-weight:600'>%1</div><div>%2</div>")
        .arg(escaped(title), coloured(theme.faintText, escaped(subtitle)));
}

QString panel(const QColor& colour, const QString& title, const QString& body, const Theme& theme) {
    return QString("<table width='100%' cellpadding='8' style='margin-top:10px' "
                   "bgcolor='%1'><tr><td><b>%2</b>%3</td></tr></table>")
        .arg(Theme::mix(theme.card, colour, 0.11).name(), coloured(colour, title), body);
}

QString paragraph(const QString& label, const QString& html) {
    return QString("<div style='margin-top:6px'><b>%1</b> %2</div>").arg(label, html);
}

/// The cause, what fixing it would gain, and the remedies.
QString adviceHtml(const Document& document, const Node& op, const Theme& theme) {
    const Findings& findings = *document.findings();
    QString html;
    if (const auto cause = findings.causes.of(op)) html += paragraph(Inspector::tr("Cause:"), escaped(cause->message));
    for (const Blocker& blocker : findings.blockers)
        if (std::ranges::count(blocker.nodes, &op) > 0)
            html += paragraph(blocker.nodes.size() > 1 ? Inspector::tr("Fixing all %1:").arg(blocker.nodes.size())
                                                       : Inspector::tr("Fixing it:"),
                              escaped(payoffText(findings.placement, blocker)));
    for (const RemedyOffer& offer : document.offers())
        if (offer.helps({&op}))
            html += paragraph(Inspector::tr("Remedy:"),
                              QString("<a href='%1' style='color:%2'>%3</a><br>%4")
                                  .arg(qt(offer.name), theme.selection.name(),
                                       Inspector::tr("apply %1").arg(qt(offer.name)), escaped(offer.payoffText())));
    return html;
}

QImage histogramImage(const TensorValues& values, double pixelRatio, const Theme& theme) {
    constexpr double kWidth = 256, kHeight = 48;
    QImage image(QSizeF(kWidth * pixelRatio, kHeight * pixelRatio).toSize(), QImage::Format_ARGB32_Premultiplied);
    image.setDevicePixelRatio(pixelRatio);
    image.fill(theme.wash(theme.text, 0.04));
    QPainter painter(&image);
    const double width = kWidth / static_cast<double>(values.histogram.size()),
                 most = static_cast<double>(std::ranges::max(values.histogram));
    double left = 0;
    for (const int64_t count : values.histogram) {
        const double height = std::ceil(kHeight * static_cast<double>(count) / most);
        painter.fillRect(QRectF(left, kHeight - height, width - 1, height), theme.wash(theme.selection, 0.75));
        left += width;
    }
    return image;
}

QString verdictHtml(const Document& document, const Node& op, const Theme& theme) {
    const Partitioning& partitioning = document.compilation()->partitioning();
    if (const int id = partitioning.partitionOf[op.id]; id != Partitioning::kCpu) {
        QString waived;
        if (partitioning.forced.contains(op.id))
            for (const Refusal& refusal : partitioning.forced.at(op.id))
                waived += paragraph(coloured(theme.danger, Inspector::tr("Forced:")), escaped(refusal.finding.message));
        return panel(theme.npu, Inspector::tr("On the NPU, in partition %1").arg(id), waived, theme);
    }
    QString reasons;
    for (const Refusal& refusal : partitioning.refusals[op.id]) {
        reasons += QString("<div style='margin-top:6px'>%1 %2</div>")
                       .arg(escaped(refusal.finding.message),
                            "[" + linkHtml(kRuleScheme, qt(refusal.rule), escaped(refusal.rule), theme) + "]");
        if (!refusal.finding.hint.empty())
            reasons += "<div><i>" + coloured(theme.faintText, escaped(refusal.finding.hint)) + "</i></div>";
    }
    return panel(theme.cpu, Inspector::tr("On the CPU"), reasons + adviceHtml(document, op, theme), theme);
}

QString sectionHtml(const DetailSection& section, const Theme& theme) {
    QString html = QString("<div style='margin-top:12px; font-weight:600'>%1</div><table width='100%' cellspacing='0' "
                           "cellpadding='2'>")
                       .arg(escaped(section.title));
    for (const auto& [key, value] : section.rows)
        html += QString("<tr><td width='34%'>%1</td><td>%2</td></tr>")
                    .arg(coloured(theme.faintText, escaped(key)), escaped(value));
    return html + "</table>";
}

QString workedHtml(const WorkedElement& worked, const Theme& theme) {
    const auto link = [&](int64_t by, const QString& text) {
        return linkHtml(kElementScheme, QString::number((worked.element + by + worked.count) % worked.count), text,
                        theme);
    };
    return sectionHtml(worked.working, theme) +
           QString("<div style='margin-top:4px'>%1 &nbsp; %2</div>")
               .arg(link(-1, Inspector::tr("previous element")), link(1, Inspector::tr("next element")));
}

QString modelHtml(const Module& module, const Model& model, const Theme& theme) {
    const Graph& graph = *model.graph;
    const ModelFacts facts = factsOf(model);
    DetailSection ends{"Inputs and outputs"}, ops{"Ops"};
    for (const NodeId input : graph.inputs)
        ends.rows.emplace_back(graph.node(input).name, typeLabel(graph.node(input).type()));
    for (size_t i = 0; i < graph.outputs.size(); ++i)
        ends.rows.emplace_back(fmt::format("output_{}", i), typeLabel(graph.type(graph.outputs[i])));
    for (const StateBuffer& buffer : model.state)
        ends.rows.emplace_back(buffer.name, typeLabel(buffer.type) + ", state");
    for (const auto& [op, count] : facts.opCounts) ops.rows.emplace_back(std::to_string(count), shortName(op));
    QString delegates;
    for (int index = 0; const DelegateFacts& delegate : model.delegates) {
        DetailSection section{fmt::format("Delegate {}: {}, {}", index++, delegate.backend, byteSize(delegate.bytes)),
                              delegate.header};
        std::ranges::copy(delegate.specs, std::back_inserter(section.rows));
        delegates += sectionHtml(section, theme);
    }
    if (module.methods().size() > 1)
        ends.rows.insert(ends.rows.begin(),
                         {"method", fmt::format("{}, of {}", model.method, join(module.methods(), ", "))});
    return heading(model.path.filename().string(),
                   fmt::format("{}\n{} weights in {}{}", model.format, roughCount(facts.weights),
                               byteSize(facts.weightBytes), model.delegates.empty() ? "" : " outside the delegates"),
                   theme) +
           sectionHtml(ends, theme) + sectionHtml(ops, theme) + delegates + "<p>" +
           coloured(
               theme.faintText,
               Inspector::tr(
                   "Click a layer in the graph or the strip to see where it runs, its scales and its source line.")) +
           "</p>";
}

QCheckBox* checkBoxFor(QAction& action) {
    auto* box = new QCheckBox;
    box->setObjectName(action.objectName() + "Box");
    box->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    const auto follow = [box, &action] {
        box->setText(action.text());
        box->setHidden(!action.isEnabled());
        box->setChecked(action.isChecked());
    };
    QObject::connect(&action, &QAction::changed, box, follow);
    QObject::connect(box, &QCheckBox::clicked, &action, &QAction::trigger);
    follow();
    return box;
}

} // namespace

Inspector::Inspector(Document& document, PinActions& pins, QMenu& cures)
    : m_document(document), m_text(new QTextBrowser) {
    m_text->setObjectName("inspector");
    m_text->setAccessibleName(tr("Node details"));
    m_text->setFrameShape(QFrame::NoFrame);
    m_text->document()->setDocumentMargin(10);
    auto* buttons = new QVBoxLayout;
    buttons->setContentsMargins(10, 6, 10, 6);
    buttons->setSpacing(4);
    for (QAction* action : pins.all()) buttons->addWidget(checkBoxFor(*action));
    auto* cure = new QPushButton(tr("Cure its accuracy"));
    cure->setMenu(&cures);
    cure->hide();
    connect(cures.menuAction(), &QAction::enabledChanged, cure, &QWidget::setVisible);
    buttons->addWidget(cure, 0, Qt::AlignLeft);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(m_text);
    layout->addLayout(buttons);

    m_text->setOpenLinks(false);
    connect(m_text, &QTextBrowser::anchorClicked, this, [this](const QUrl& link) {
        if (link.scheme() == kElementScheme) m_document.browser().workElement(link.path().toLongLong());
        else if (link.scheme() == kRuleScheme) emit manualWanted("docs/rules.md#" + link.path());
        else if (link.scheme() == kCloseUpScheme) emit closeUpWanted();
        else m_document.setRemedy(link.toString().toStdString(), true);
    });
    connect(&document.browser(), &StepBrowser::selectionChanged, this, &Inspector::refresh);
    const auto refreshInPlace = [this] {
        const int place = m_text->verticalScrollBar()->value();
        refresh();
        m_text->verticalScrollBar()->setValue(place);
    };
    connect(&document.browser(), &StepBrowser::diagramChanged, this, refreshInPlace);
    connect(&document.browser(), &StepBrowser::valuesChanged, this, refreshInPlace);
    connect(&document, &Document::offersChanged, this, refreshInPlace);
    connect(&document.runs(), &AccuracyRuns::accuracyChanged, this, refreshInPlace);
}

void Inspector::refresh() {
    const Theme theme(palette());
    const Node* node = m_document.browser().selectedNode();
    if (!m_document.model()) return;
    if (!node) return m_text->setHtml(modelHtml(m_document.session()->module(), *m_document.model(), theme));

    const Diagram& diagram = *m_document.browser().diagram();
    QString html = heading(node->name, node->opName(), theme);
    if (const CompilationPtr& compilation = m_document.compilation())
        if (const Node* op = judgedOp(*compilation, diagram, *node)) html += verdictHtml(m_document, *op, theme);
    const auto addImage = [&](const char* name, const QImage& image) {
        m_text->document()->addResource(QTextDocument::ImageResource, QUrl(name), image);
        html += QString("<div style='margin-top:6px'><img src='%1'></div>").arg(name);
    };
    if (const LayerAccuracy* layer = m_document.runs().selectedLayer()) {
        html += sectionHtml(detailsOf(*layer), theme);
        addImage("overlay", overlayImage(*layer, devicePixelRatio(), theme, font()));
        if (!layer->weights.empty()) addImage("weights", weightsImage(*layer, devicePixelRatio(), theme, font()));
    }
    auto sections = detailsOf(diagram, *node, m_document.browser().selectedScale());
    const auto& values = m_document.browser().selectedValues();
    const auto attributes = std::ranges::find(sections, "Attributes", &DetailSection::title);
    if (values) sections.insert(attributes, values->facts);
    for (const DetailSection& section : sections) {
        html += sectionHtml(section, theme);
        if (!values || section.title != values->facts.title || values->histogram.empty()) continue;
        addImage("histogram", histogramImage(*values, devicePixelRatio(), theme));
        if (m_document.compilation() && m_document.compilation()->step(StepKind::Annotate))
            html += "<div>" + linkHtml(kCloseUpScheme, {}, tr("try another range"), theme) + "</div>";
    }
    if (const auto& worked = m_document.browser().workedElement()) html += workedHtml(*worked, theme);
    m_text->setHtml(html);
}

} // namespace dg
