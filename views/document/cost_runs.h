#pragma once

#include "engine/session/session.h"
#include "views/document/background_result.h"

// The time and memory of the compilation on show: at once by estimate, then from the vendor's tool, or from a board.
namespace dg {

class Document;

class CostRuns : public QObject {
    Q_OBJECT
public:
    explicit CostRuns(Document& document);

    /// Or why there is none. An opened TFLite file has one from the vendor's tool.
    const Result<Profile>& profile() const { return m_profile; }

    /// Empty until the vendor's tool has run on this compilation.
    const VendorRun& vendorRun() const;
    bool awaitsVendor() const { return m_vendorRun.isRunning() || m_fileProfile.isRunning(); }
    /// On the user's request, so it is an error if the tool is missing.
    void runVendorTool();
    void setVendorRun(VendorRun run) { m_vendorRun.set(std::move(run)); }

    /// Null until the vendor's tool has priced them.
    const std::vector<RemedyOffer>* pricedOffers() const { return m_offers.value() ? &*m_offers.value() : nullptr; }
    std::optional<FitOffer> fitOffer() const { return m_fitOffer.value().value_or(std::nullopt); }

    /// It stays for as long as the program is the same.
    void openEtdump(const Etdump& dump);
    const std::optional<Etdump>& etdump() const { return m_etdump; }

    /// Drops the vendor's figures, and starts on new ones if the document works ahead.
    void restart();
    /// Stops what is being worked out for the recipe before.
    void pause();
    std::vector<LatestJob*> jobs() { return {&m_vendorRun, &m_fileProfile, &m_fitOffer, &m_offers}; }

signals:
    void changed();
    void offersChanged();
    void vendorRunWanted();

private:
    void startVendorTool(ToolSettings::Use use);
    void profileFile();
    void followVendorRun();
    Result<Profile> profileWith(const std::optional<Etdump>& dump) const;

    Document& m_document;
    Result<Profile> m_profile;
    BackgroundResult<VendorRun> m_vendorRun;
    BackgroundResult<Result<Profile>> m_fileProfile;
    BackgroundResult<std::optional<FitOffer>> m_fitOffer;
    BackgroundResult<std::vector<RemedyOffer>> m_offers;
    std::optional<Etdump> m_etdump;
    /// The one that the dump was opened for.
    CompilationPtr m_measured;
};

} // namespace dg
