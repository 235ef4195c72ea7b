#include "views/document/cost_runs.h"

#include "views/document/document.h"

namespace dg {
namespace {

/// Clocks and budgets change no step, and none of the vendor's flags.
bool isSameProgram(const CompilationPtr& left, const CompilationPtr& right) {
    return left && right && left->steps.back() == right->steps.back() &&
           left->flow.delegation.backend.specs == right->flow.delegation.backend.specs;
}

} // namespace

CostRuns::CostRuns(Document& document)
    : m_document(document), m_profile(tl::unexpected(Error("not compiled"))),
      m_vendorRun([this] { followVendorRun(); }, [this](const Error& error) { m_document.announce(error); }),
      m_fileProfile([this] { followVendorRun(); }, [this](const Error& error) { m_document.announce(error); }),
      m_fitOffer([this] { emit changed(); }, [this](const Error& error) { m_document.announce(error); }),
      m_offers([this] { emit offersChanged(); }, [this](const Error& error) { m_document.announce(error); }) {}

const VendorRun& CostRuns::vendorRun() const {
    static const VendorRun none;
    return m_vendorRun.value() ? *m_vendorRun.value() : none;
}

void CostRuns::pause() {
    for (LatestJob* job : jobs()) job->cancel();
}

void CostRuns::restart() {
    const CompilationPtr& compilation = m_document.compilation();
    if (!isSameProgram(m_measured, compilation)) m_etdump.reset();
    // First, since each is followed up at once, and this one's figures are about the compilation before.
    m_vendorRun.clear();
    m_fileProfile.clear();
    if (!m_document.worksAhead || !m_document.model()) return;
    if (m_document.model()->isArtifact) return profileFile();
    if (compilation && compilation->flow.vendorTool && compilation->flow.vendorTool->report)
        startVendorTool(m_document.toolSettings.use);
}

void CostRuns::runVendorTool() {
    startVendorTool(ToolSettings::Use::Required);
    emit vendorRunWanted();
}

void CostRuns::startVendorTool(ToolSettings::Use use) {
    ToolSettings settings = m_document.toolSettings;
    settings.use = use;
    m_vendorRun.compute(
        tr("Starting the vendor's tool"), [session = m_document.shownSession(), settings](const Job& job) {
            if (settings.use == ToolSettings::Use::Required) return session->runVendorTool(settings, job);
            waitForDrawing(job);
            // Nobody has asked, so a model that cannot be exported is no news.
            return catchRejection([&] { return session->runVendorTool(settings, job); }).value_or(VendorRun());
        });
}

void CostRuns::profileFile() {
    m_fileProfile.compute(tr("Profiling"),
                          [session = m_document.session(), settings = m_document.toolSettings](const Job& job) {
                              return attempt([&] { return session->profileTflite(settings, job).first; });
                          });
}

Result<Profile> CostRuns::profileWith(const std::optional<Etdump>& dump) const {
    if (m_fileProfile.value()) return *m_fileProfile.value();
    if (!m_document.findings()) return tl::unexpected(Error("not compiled"));
    if (!dump) return m_document.findings()->profileWith(vendorRun());
    return attempt([&] { return m_document.shownSession()->profile(vendorRun(), dump); });
}

void CostRuns::openEtdump(const Etdump& dump) {
    Result<Profile> measured = profileWith(dump);
    if (!measured) return m_document.announce(Message::Kind::Error, qt(measured.error().what()));
    m_etdump = dump;
    m_measured = m_document.compilation();
    m_profile = std::move(measured);
    emit changed();
}

void CostRuns::followVendorRun() {
    m_profile = profileWith(m_etdump);
    if (!m_profile && std::exchange(m_etdump, std::nullopt)) m_profile = profileWith(std::nullopt);
    m_offers.clear();
    m_fitOffer.clear();
    if (!vendorRun().npuMemory() || !m_document.worksAhead || !m_document.compilation()->flow.vendorTool) return;
    const auto& session = m_document.shownSession();
    const ToolSettings& settings = m_document.toolSettings;
    m_fitOffer.compute(tr("Trying to fit"), [=](const Job& job) { return session->offerToFit(settings, job); });
    m_offers.compute(tr("Pricing the remedies"), [=](const Job& job) { return session->remedyOffers(settings, job); });
}

} // namespace dg
