using System;
using System.Text;

namespace Shop.Billing
{
    public class InvoicePrinter
    {
        public string Prt(Invoice invoice)
        {
            var text = new StringBuilder();
            text.AppendLine("Faktura " + invoice.Number);

            var due = invoice.Issued.AddDays(14);
            text.AppendLine("Termin płatności: " + due.ToShortDateString());

            var net = invoice.Net * Bank.FetchRate(invoice.Currency);
            var vat = Math.Round(net * 23 / 100, 2, MidpointRounding.AwayFromZero);
            text.AppendLine("Razem: " + (net + vat).ToString("N2"));

            if (invoice.Customer.Group == "K7")
                text.AppendLine("Bez opłaty za wysyłkę");

            return text.ToString();
        }
    }
}
